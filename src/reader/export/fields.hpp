#pragma once

#include <fmt/compile.h>

#include <algorithm>
#include <variant>

#include "stepwatch/codec/json_scalars.hpp"
#include "stepwatch/detail/utf8.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

/// Text that grows at its end, as fields of JSON or of CSV.
class FieldText {
 public:
  explicit FieldText(bool is_csv) noexcept : is_csv_(is_csv) {}

  [[nodiscard]] bool is_csv() const noexcept { return is_csv_; }
  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), size_}; }
  void cut_to(std::size_t size) noexcept { size_ = size; }

  void add_as_is(std::string_view text) { size_ += text.copy(room_for(text.size()), text.size()); }
  void add_as_is(char character) { *room_for(1) = character, ++size_; }

  /// With a comma after it. `key` is JSON's, with its quotes and its colon.
  void add_field(std::string_view key, const auto& value) {
    add_key(key);
    add(value);
    add_as_is(',');
  }
  /// Blank in CSV, and left out in JSON.
  void add_field(std::string_view /*key*/, std::monostate /*nothing*/) {
    if (is_csv_) add_as_is(',');
  }
  void add_key(std::string_view key) {
    if (!is_csv_) add_as_is(key);
  }

 private:
  void add(std::integral auto value) { add_number(value); }

  /// The shortest digits that read back exactly, always with a point or an exponent, so that a reader
  /// keeps the sign of -0.0 and tells a float from an integer.
  void add(double value) {
    if (!is_finite(value)) {
      const Json word = json_number(value);
      return add_as_is(is_csv_ ? word.get<std::string>() : word.dump());
    }
    const bool is_whole = std::abs(value) < 1e16 && value == static_cast<double>(static_cast<std::int64_t>(value));
    const bool is_count = is_whole && value > 0 && value < 0x1p53;
    is_count ? add_number(static_cast<std::int64_t>(value)) : add_number(value);
    if (is_whole) add_as_is(".0");
  }

  void add(std::string_view text) {
    const auto is_plain = [](unsigned char byte) {
      return byte >= ' ' && byte < 0x7F && byte != '"' && byte != ',' && byte != ';' && byte != '\\';
    };
    const bool needs_nothing = std::ranges::all_of(text, is_plain);
    if (is_csv_ && !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos)
      return add('\'' + std::string(text));
    if (!needs_nothing) return add_as_is(is_csv_ ? csv_quoted(valid_utf8(text)) : Json(valid_utf8(text)).dump());
    if (!is_csv_) add_as_is('"');
    add_as_is(text);
    if (!is_csv_) add_as_is('"');
  }

  static std::string csv_quoted(std::string field) {
    if (field.find_first_of(",;\"\r\n\t") == std::string::npos) return field;
    std::string quoted = "\"";
    for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }

  char* room_for(std::size_t bytes) {
    if (text_.size() - size_ < bytes) text_.resize(2 * size_ + bytes);
    return text_.data() + size_;
  }

  void add_number(auto value) {
    constexpr std::size_t most_characters = 32;
    char* const start = room_for(most_characters);
    size_ += static_cast<std::size_t>(fmt::format_to(start, FMT_COMPILE("{}"), value) - start);
  }

  bool is_csv_;
  std::string text_;
  std::size_t size_ = 0;
};

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
