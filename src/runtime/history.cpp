#include "runtime/history.hpp"

#include <algorithm>

#include "log/run_folder.hpp"

namespace stepwatch::detail {

History read_history(const std::string& folder, const pb::Header& own) {
  History history;
  RunFolder run(folder, own.rank);
  try {
    run.refresh();
  } catch (const std::runtime_error&) {
    return history;
  }
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.log->header().writer_id == own.writer_id) history.attempt = writer.attempt;
  }
  for (const PlacedWriter& writer : run.writers()) {
    if (writer.attempt < history.attempt)
      history.last_step = std::max(history.last_step, writer.log->state().timeline.last_step);
  }
  return history;
}

}  // namespace stepwatch::detail
