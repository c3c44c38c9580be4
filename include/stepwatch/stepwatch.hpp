// Everything that a training loop needs.
#pragma once

#include "stepwatch/records.hpp"
#include "stepwatch/run.hpp"
