// Deposits particles of complex amplitude on a periodic grid, each among its four nearest points.
// The shares are computed as they are added, so there is no array of them.

#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <vector>

#include "space.hpp"

#ifdef __CUDACC__
#include <cuda/std/complex>
#endif

namespace {

using std::int64_t;

#ifdef __CUDACC__
using complex = cuda::std::complex<float>;
#else
using complex = std::complex<float>;
#endif

constexpr int side = 64;

struct particle {
  float x;  // in [0, side), as is y
  float y;
  complex amplitude;
};

// The row-major position of one of the four grid points around a particle.
struct corner_point {
  const particle* particles;

  IDX_HOST_DEVICE int operator()(int64_t i, int64_t corner) const {
    const int row = static_cast<int>(particles[i].y) + (corner / 2 == 1 ? 1 : 0);
    const int column = static_cast<int>(particles[i].x) + (corner % 2 == 1 ? 1 : 0);
    return row % side * side + column % side;
  }
};

// What that point receives: the nearer, the more.
struct corner_share {
  const particle* particles;

  IDX_HOST_DEVICE complex operator()(int64_t i, int64_t corner) const {
    const particle p = particles[i];
    const float down = p.y - floorf(p.y);
    const float across = p.x - floorf(p.x);
    return p.amplitude *
           ((corner / 2 == 1 ? down : 1 - down) * (corner % 2 == 1 ? across : 1 - across));
  }
};

idx::array<complex, idx::host> deposit(const example::space& e,
                                       const std::vector<particle>& given) {
  const auto particles = example::upload(e, given);
  idx::array<complex, example::space> grid{e, {side, side}};
  idx::index_put(e, grid, idx::at(idx::ellipsis), 0);
  const idx::dims corners{particles.size(), 4};
  idx::put(e, grid, idx::generate(corners, corner_point{particles.data()}),
           idx::generate(corners, corner_share{particles.data()}), idx::sum);
  return example::download(e, grid);
}

// A narrow beam, so that some points receive thousands of shares.
std::vector<particle> make_beam() {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run must be the same
  std::normal_distribution<float> normal;
  std::vector<particle> particles(200'000);
  for (particle& p : particles) {
    p.x = std::fmod(3 * normal(random) + side, float{side});
    p.y = std::fmod(3 * normal(random) + side + 10, float{side});
    p.amplitude = complex{1 + normal(random), normal(random)};
  }
  return particles;
}

void simulate(const example::space& e) {
  const std::vector<particle> particles = make_beam();
  const auto grid = deposit(e, particles);

  const auto wide = [](complex z) { return std::complex<double>{z.real(), z.imag()}; };
  std::vector<std::complex<double>> expected(grid.size());
  std::complex<double> given;
  for (int64_t i = 0; i < std::ssize(particles); ++i) {
    given += wide(particles[i].amplitude);
    for (int corner = 0; corner < 4; ++corner) {
      expected[corner_point{particles.data()}(i, corner)] +=
          wide(corner_share{particles.data()}(i, corner));
    }
  }
  std::complex<double> deposited;
  for (int64_t i = 0; i < grid.size(); ++i) {
    deposited += wide(grid.data()[i]);
    example::require(
        std::abs(wide(grid.data()[i]) - expected[i]) < 1e-4 * (1 + std::abs(expected[i])),
        "each point matches a plain loop");
  }
  example::require(std::abs(deposited - given) < 1e-5 * std::abs(given), "the total is conserved");
  std::printf("%zu particles on %d x %d points, total %.1f%+.1fi\n", particles.size(), side, side,
              deposited.real(), deposited.imag());
}

}  // namespace

int main() { return example::run("deposition", simulate); }
