// What including a header costs, beside three standard ones.
#include <fstream>

#include "bench.hpp"

namespace bench {

void compile_time() {
  const Scratch folder;
  const std::vector<std::string> sources{"#include <chrono>\n#include <atomic>\n#include <string_view>\n",
                                         "#include <stepwatch/run.hpp>\n", "#include <stepwatch/stepwatch.hpp>\n"};
  std::vector<double> best(sources.size(), 1e9);
  for (int round = 0; round < 7; ++round) {
    for (std::size_t index = 0; index < sources.size(); ++index) {
      std::ofstream(folder / "file.cpp") << sources[index];
      const std::string command =
          STEPWATCH_COMPILE_COMMAND " -std=c++20 -O2 -c -o /dev/null '" + folder / "file.cpp" + '\'';
      best[index] = std::min(best[index], seconds_of([&] {
                               if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
                             }));
    }
  }
  const auto measured = [&](std::size_t index) {
    return fmt::format("{:.2f} s, {:.2f} x the {:.2f} s baseline", best[index], best[index] / best[0], best[0]);
  };
  row("compiling run.hpp", measured(1), "1.5 x", best[1] <= 1.5 * best[0]);
  row("compiling stepwatch.hpp", measured(2));
}

}  // namespace bench
