#include "log/notes.hpp"

#include <filesystem>

#include "os/file.hpp"

namespace stepwatch::detail::note {
namespace {

std::filesystem::path normal_path(const std::string& path) {
  const auto normal = std::filesystem::path(os::absolute_path(path)).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

}  // namespace

void add(Direct kind, std::int64_t step, std::int64_t time, std::string text, Events& events) {
  events.values.push_back({.step = step,
                           .time = time,
                           .bits = events.texts.size(),
                           .group = no_name,
                           .name = static_cast<NameId>(kind),
                           .role = ValueRole::note,
                           .type = ValueType::text});
  events.texts.push_back(std::move(text));
}

bool is_url(std::string_view path) noexcept {
  return path.find("://") != std::string_view::npos && path.find('/') > path.find(':');
}

std::string stored_path(std::string_view path, const std::string& folder) {
  if (is_url(path)) return std::string(path);
  const auto whole = normal_path(std::string(path));
  const auto inside = whole.lexically_relative(normal_path(folder));
  return inside.empty() || *inside.begin() == ".." ? whole : inside;
}

std::string resolved_path(const std::string& stored, const std::string& folder) {
  return is_url(stored) ? stored : (normal_path(folder) / stored).string();
}

}  // namespace stepwatch::detail::note
