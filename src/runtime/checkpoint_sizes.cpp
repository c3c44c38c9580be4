#include "runtime/checkpoint_sizes.hpp"

#include <filesystem>

#include "log/notes.hpp"
#include "stepwatch/codec/dict.hpp"
#include "stepwatch/records/trial.hpp"

namespace stepwatch::detail {

std::string measure_checkpoint(const Checkpoint& checkpoint, const std::string& folder, std::string& problem) {
  namespace fs = std::filesystem;
  const fs::path path = note::resolved_path(checkpoint.path, folder);
  CheckpointWorkload measured{.uuid = checkpoint.uuid};
  const auto add = [&](const fs::path& name, std::uintmax_t bytes) {
    measured.resources[measured.resources.size() < 256 ? valid_utf8(name.string()) : "(other files)"] +=
        static_cast<std::int64_t>(bytes);
  };
  try {
    if (fs::is_directory(path)) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
        if (entry.is_regular_file()) add(entry.path().lexically_relative(path), entry.file_size());
      }
    } else {
      add(path.filename(), fs::file_size(path));
    }
  } catch (const fs::filesystem_error& error) {
    measured.resources.clear();
    problem = "cannot read the size of the checkpoint " + path.string() + ": " + error.code().message();
  }
  return to_dict(measured).dump();
}

}  // namespace stepwatch::detail
