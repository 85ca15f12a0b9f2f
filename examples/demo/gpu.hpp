#pragma once

#include <optional>
#include <string>

#include "job.hpp"

namespace demo {

// Why the job cannot run on a GPU, or nothing if it can.
std::optional<std::string> why_no_gpu();

// Copies the inputs to the GPU, runs the job there and copies the result back.
result<idx::host> accumulate_on_gpu(const idx::view<const std::int64_t>& tokens,
                                    const idx::view<const float>& gradients);

}  // namespace demo
