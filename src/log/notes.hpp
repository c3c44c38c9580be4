// Notes are values with the role `note`. The name says what happened, and the text is as given here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stepwatch::detail::note {

/// A JSON object.
inline constexpr std::string_view hparams = "hparams";
inline constexpr std::string_view metadata = "metadata";
/// A TrialSourceInfo, as JSON.
inline constexpr std::string_view source = "source";
/// Free text.
inline constexpr std::string_view runner_state = "runner_state";
inline constexpr std::string_view cancel = "cancel";
/// A TrialEarlyExit, as JSON.
inline constexpr std::string_view early_exit = "early_exit";
/// A path, as `stored_path` gives it.
inline constexpr std::string_view checkpoint = "checkpoint";
inline constexpr std::string_view checkpoint_deleted = "checkpoint_deleted";
/// A CheckpointWorkload with only its uuid and resources, as JSON. No ring holds these, so their
/// name has a fixed id.
inline constexpr std::string_view checkpoint_size = "checkpoint_size";
inline constexpr std::uint16_t checkpoint_size_id = 2;

bool is_url(std::string_view path) noexcept;

/// Relative to the run's folder if it lies inside it, so that the folder can be moved; else absolute.
std::string stored_path(std::string_view path, const std::string& folder);
std::string resolved_path(const std::string& stored, const std::string& folder);

}  // namespace stepwatch::detail::note
