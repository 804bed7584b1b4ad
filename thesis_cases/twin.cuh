// The host side that all the CUDA-C twins share. A twin declares its buffers and launches its kernels;
// this header moves the data, in two ways. Build one with
//
//   nvcc -O3 -arch=native -I cuda_kernels thesis_cases/heat/twin.cu -o heat
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <vector>

#define CHECK(call) twin::check((call), #call)

namespace twin {

inline void check(cudaError_t status, const char *call) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
  std::exit(1);
}

inline unsigned blocks_for(long long items, int per_block) { return (items + per_block - 1) / per_block; }

using Sizes = std::vector<long long>;

enum Role {
  SCRATCH = 0,
  INPUT = 1,   // uploaded before the kernels
  OUTPUT = 2,  // downloaded after them
  ZEROED = 4,  // cleared on the device before them
};

// Every element of every case takes four bytes.
struct Buffer {
  int role;
  size_t bytes;
  std::vector<char> original;    // what an input that is also an output starts each run with
  std::vector<char> pageable;    // the textbook mode's host memory
  char *pinned = nullptr;        // the tuned mode's host memory
  void *preallocated = nullptr;  // the tuned mode's device memory
  void *device = nullptr;        // what the kernels of the current run use

  float *floats() const { return static_cast<float *>(device); }
  unsigned *counts() const { return static_cast<unsigned *>(device); }
};

struct Counters {
  long long launches = 0, uploaded = 0, downloaded = 0;
};

class Case {
 public:
  std::deque<Buffer> buffers;
  Counters counters;

  // The first program that one writes: allocate, copy from ordinary memory, launch, copy back and free.
  void textbook() {
    for (Buffer &buffer : buffers) CHECK(cudaMalloc(&buffer.device, buffer.bytes));
    for (Buffer &buffer : buffers) {
      if (buffer.role & ZEROED) CHECK(cudaMemset(buffer.device, 0, buffer.bytes));
      if (!(buffer.role & INPUT)) continue;
      CHECK(cudaMemcpy(buffer.device, buffer.pageable.data(), buffer.bytes, cudaMemcpyHostToDevice));
      counters.uploaded += buffer.bytes;
    }
    counters.launches += launch(nullptr);
    CHECK(cudaGetLastError());
    for (Buffer &buffer : buffers) {
      if (!(buffer.role & OUTPUT)) continue;
      CHECK(cudaMemcpy(buffer.pageable.data(), buffer.device, buffer.bytes, cudaMemcpyDeviceToHost));
      counters.downloaded += buffer.bytes;
    }
    for (Buffer &buffer : buffers) {
      CHECK(cudaFree(buffer.device));
      buffer.device = buffer.preallocated;
    }
  }

  // Does once whatever `tuned` need not repeat.
  void prepare() {
    CHECK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    for (Buffer &buffer : buffers) {
      CHECK(cudaMalloc(&buffer.preallocated, buffer.bytes));
      buffer.device = buffer.preallocated;
      if (buffer.role & (INPUT | OUTPUT)) CHECK(cudaMallocHost(&buffer.pinned, buffer.bytes));
    }
    if (as_graph) record_graph();
  }

  // Preallocated, pinned and asynchronous, with a single wait at the end.
  void tuned() {
    for (Buffer &buffer : buffers) {
      if (buffer.role & ZEROED) CHECK(cudaMemsetAsync(buffer.device, 0, buffer.bytes, stream_));
    }
    for (Buffer &buffer : buffers) {
      if (!(buffer.role & INPUT)) continue;
      CHECK(cudaMemcpyAsync(buffer.device, buffer.pinned, buffer.bytes, cudaMemcpyHostToDevice, stream_));
      counters.uploaded += buffer.bytes;
    }
    if (graph_) {
      CHECK(cudaGraphLaunch(graph_, stream_));
      counters.launches += graph_launches_;
    } else {
      counters.launches += launch(stream_);
      CHECK(cudaGetLastError());
    }
    for (Buffer &buffer : buffers) {
      if (!(buffer.role & OUTPUT)) continue;
      CHECK(cudaMemcpyAsync(buffer.pinned, buffer.device, buffer.bytes, cudaMemcpyDeviceToHost, stream_));
      counters.downloaded += buffer.bytes;
    }
    CHECK(cudaStreamSynchronize(stream_));
  }

  // Launches alone, on what `tuned` left on the device.
  void resident(int times) {
    for (int time = 0; time < times; time++) counters.launches += launch(stream_);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream_));
  }

  virtual ~Case() {
    if (graph_) CHECK(cudaGraphExecDestroy(graph_));
    for (Buffer &buffer : buffers) {
      CHECK(cudaFree(buffer.preallocated));
      if (buffer.pinned) CHECK(cudaFreeHost(buffer.pinned));
    }
    if (stream_) CHECK(cudaStreamDestroy(stream_));
  }

 protected:
  bool as_graph = false;  // whether the tuned mode replays its launches as a graph

  Buffer &add(int role, long long elements) {
    Buffer &buffer = buffers.emplace_back();
    buffer.role = role;
    buffer.bytes = 4 * elements;
    if (role & (INPUT | OUTPUT)) buffer.pageable.resize(buffer.bytes);
    return buffer;
  }

  // Queues the case's kernels, and returns how many.
  virtual long long launch(cudaStream_t stream) = 0;

 private:
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  long long graph_launches_ = 0;

  void record_graph() {
    cudaGraph_t recorded;
    CHECK(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    graph_launches_ = launch(stream_);
    CHECK(cudaStreamEndCapture(stream_, &recorded));
    CHECK(cudaGraphInstantiateWithFlags(&graph_, recorded, 0));
    CHECK(cudaGraphDestroy(recorded));
  }
};

}  // namespace twin
