#pragma once

#include <stdexcept>

namespace stepwatch {

/// Wrong arguments at set-up, or input that can't be read. Recording calls never throw it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stepwatch
