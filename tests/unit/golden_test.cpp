// Runs that an earlier build stored. They must open whole for good, so never write them again.
#include "../support/support.hpp"

TEST_CASE("A stored run of format 1 opens whole, with its dead attempt's ring") {
  const Reader reader = stepwatch::open(STEPWATCH_TESTS_DIR "/fixtures/format-1");
  const Summary summary = reader.summary();
  CHECK(summary.status == RunState::died);
  CHECK(summary.counts == Counts{50, 146, 130, 0, summary.counts.thinned});
  CHECK(summary.counts.thinned > 0);
  CHECK(summary.warnings.size() == 1);
  CHECK(summary.workers.at(1).last_step == 50);
  CHECK(summary.workers.at(1).open == Strings{"forward", "matmul"});
  CHECK(summary.train.samples == 40 * 64);
  CHECK(summary.tpu.total_flops == 40'000'045);
  CHECK(summary.trial.hparams.dump() == R"({"optimizer":"adam","layers":[64,32]})");
  CHECK(reader.curve("loss").at(3) == CurvePoint{4, 0.25});
  CHECK(reader.step_stats(2).dev_stats.at(0).node_stats.at(0).memory.at(0).peak_bytes == 1 << 20);
}
