// A twin's `main`. `twin [SIZE...]` times both modes on random inputs. `twin --serve DEVICE` lets
// `schemecu bench` drive it through its standard input and output, a command to a line:
//
//   open SIZE...         followed by the bytes of the inputs; answers the seconds that preparing took
//   time MODE RUNS       answers the launches, bytes up and bytes down of all runs, then each run's seconds
//   resident TIMES RUNS  as `time`, a run being the launches TIMES over, with no transfers
//   fetch MODE           spoils the outputs, runs once more, and answers the bytes of the outputs
//   close                frees everything; answers an empty line
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <sstream>
#include <string>

#include "twin.cuh"

namespace twin {

[[noreturn]] inline void fail(const std::string &message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(2);
}

template <class Work>
double seconds_of(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline char *host_memory(Buffer &buffer, bool tuned) { return tuned ? buffer.pinned : buffer.pageable.data(); }

// Gives both modes the inputs that `fill` writes. Returns the seconds that the tuned mode took to prepare.
template <class Fill>
double open(Case &problem, Fill fill) {
  double preparing = seconds_of([&] { problem.prepare(); });
  for (Buffer &buffer : problem.buffers) {
    if (!(buffer.role & INPUT)) continue;
    fill(buffer.pageable);
    std::memcpy(buffer.pinned, buffer.pageable.data(), buffer.bytes);
    if (buffer.role & OUTPUT) buffer.original = buffer.pageable;
  }
  return preparing;
}

// The clock starts with the inputs on the host, and stops with the outputs there.
inline double run(Case &problem, bool tuned) {
  for (Buffer &buffer : problem.buffers) {
    if (!buffer.original.empty()) std::memcpy(host_memory(buffer, tuned), buffer.original.data(), buffer.bytes);
  }
  return seconds_of([&] { tuned ? problem.tuned() : problem.textbook(); });
}

inline void answer_times(Case &problem, const std::vector<double> &times) {
  const Counters &counters = problem.counters;
  std::printf("%lld %lld %lld", counters.launches, counters.uploaded, counters.downloaded);
  for (double seconds : times) std::printf(" %.9f", seconds);
  std::printf("\n");
}

inline void answer_outputs(Case &problem, bool tuned) {
  for (Buffer &buffer : problem.buffers) {
    if (buffer.role & OUTPUT) std::memset(host_memory(buffer, tuned), 0xff, buffer.bytes);
  }
  run(problem, tuned);
  for (Buffer &buffer : problem.buffers) {
    if (buffer.role & OUTPUT) std::fwrite(host_memory(buffer, tuned), 1, buffer.bytes, stdout);
  }
}

inline void obey(Case &problem, const std::string &command, std::istream &words) {
  std::string mode;
  int count = 0, repeats = 0;
  problem.counters = Counters();
  if (command == "time" && words >> mode >> count) {
    std::vector<double> times(count);
    for (double &seconds : times) seconds = run(problem, mode == "tuned");
    answer_times(problem, times);
  } else if (command == "resident" && words >> repeats >> count) {
    std::vector<double> times(count);
    for (double &seconds : times) seconds = seconds_of([&] { problem.resident(repeats); });
    answer_times(problem, times);
  } else if (command == "fetch" && words >> mode) {
    answer_outputs(problem, mode == "tuned");
  } else {
    fail("bad command: " + command);
  }
}

template <class Problem>
void serve(int device) {
  CHECK(cudaSetDevice(device));
  CHECK(cudaFree(nullptr));  // opens the device
  std::printf("ready\n");
  std::unique_ptr<Case> problem;
  char line[256];
  while (std::fflush(stdout) == 0 && std::fgets(line, sizeof line, stdin)) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    if (command == "open") {
      Sizes sizes;
      for (long long size; words >> size;) sizes.push_back(size);
      problem = std::make_unique<Problem>(sizes);
      double preparing = open(*problem, [](std::vector<char> &input) {
        if (std::fread(input.data(), 1, input.size(), stdin) != input.size()) fail("an input was cut short");
      });
      std::printf("%.9f\n", preparing);
    } else if (command == "close") {
      problem.reset();
      std::printf("\n");
    } else if (problem) {
      obey(*problem, command, words);
    } else {
      fail("no case is open");
    }
  }
}

inline void demonstrate(Case &problem) {
  open(problem, [](std::vector<char> &input) {
    std::generate_n(reinterpret_cast<float *>(input.data()), input.size() / sizeof(float), drand48);
  });
  for (bool tuned : {false, true}) {
    std::vector<double> times(11);
    for (double &seconds : times) seconds = run(problem, tuned);
    std::sort(times.begin(), times.end());
    std::printf("%-8s %10.3f ms\n", tuned ? "tuned" : "textbook", 1e3 * times[times.size() / 2]);
  }
  for (Buffer &buffer : problem.buffers) {
    if ((buffer.role & OUTPUT) && std::memcmp(buffer.pinned, buffer.pageable.data(), buffer.bytes) != 0) {
      fail("the two modes gave different results");
    }
  }
}

// `sizes` are those of a run with no arguments, and `usage` names them.
template <class Problem>
int main(int count, char **arguments, const char *usage, Sizes sizes) {
  if (count == 3 && std::string(arguments[1]) == "--serve") {
    serve<Problem>(std::atoi(arguments[2]));
    return 0;
  }
  for (size_t i = 1; i < size_t(count); i++) {
    long long size = std::atoll(arguments[i]);
    if (i > sizes.size() || size < 1) fail(std::string("usage: ") + arguments[0] + " " + usage);
    sizes[i - 1] = size;
  }
  Problem problem(sizes);
  demonstrate(problem);
  return 0;
}

}  // namespace twin
