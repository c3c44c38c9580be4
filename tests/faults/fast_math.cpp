// Built with -O3 -ffast-math, under which the compiler assumes that there is no NaN.
#include <cstdio>
#include <cstdlib>
#include <stepwatch/stepwatch.hpp>

#include "../support/scratch.hpp"

int main() try {
  const double nan = std::strtod("nan", nullptr);
  const double infinity = std::strtod("-inf", nullptr);
  const support::Scratch folder;
  stepwatch::Run run(folder.path());
  run.step().log("loss", nan);
  run.step().log("loss", static_cast<float>(infinity));
  run.step().flops(nan);
  run.close();

  auto summary = run.to_dict();
  const stepwatch::TrainMetrics train{.wall_s = nan, .compute_s = infinity};
  const std::string found =
      nlohmann::ordered_json{summary["train"]["first_loss"],
                             summary["train"]["last_loss"],
                             summary["metrics"][0]["non_finite"],
                             summary["counts"]["dropped"],
                             to_dict(train)["wall_s"],
                             to_dict(train)["compute_s"],
                             stepwatch::from_dict<stepwatch::TrainMetrics>(to_dict(train)) == train}
          .dump();
  std::puts(found.c_str());
  return found == R"(["NaN","-Infinity",2,1,"NaN","-Infinity",true])" ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
