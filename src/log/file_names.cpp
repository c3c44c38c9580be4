#include "log/file_names.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "os/file.hpp"

namespace stepwatch::detail {

std::string WriterName::stem() const {
  char text[40];
  std::snprintf(text, sizeof text, "rank%d-%016" PRIx64, rank, id);
  return text;
}

std::string WriterName::segment_path(const std::string& folder, unsigned segment) const {
  return folder + '/' + stem() + '.' + std::to_string(segment) + ".swlog";
}

std::string WriterName::ring_path(const std::string& folder) const { return folder + '/' + stem() + ".swring"; }

std::map<WriterName, std::vector<unsigned>> list_writers(const std::string& folder) {
  std::map<WriterName, std::vector<unsigned>> writers;
  for (const std::string& file : os::list_folder(folder)) {
    WriterName name;
    unsigned segment = 0;
    // NOLINTNEXTLINE(cert-err34-c): a name counts only if these numbers give it back
    if (std::sscanf(file.c_str(), "rank%9d-%16" SCNx64 ".%9u", &name.rank, &name.id, &segment) < 2) continue;
    if ('/' + file == name.ring_path("")) writers[name];
    if ('/' + file == name.segment_path("", segment)) writers[name].push_back(segment);
  }
  for (auto& [name, segments] : writers) std::sort(segments.begin(), segments.end());
  return writers;
}

}  // namespace stepwatch::detail
