// Thins a point cloud to one point a voxel, in two ways: the centroid, which is a mean of a type of
// our own, and the point nearest to the voxel's centre, which is an operation of our own.

#include <cmath>
#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "space.hpp"

namespace cloud {

using std::int64_t;

constexpr int side = 32;  // voxels of size 1, from the origin
constexpr int voxels = side * side * side;

struct point {
  float x, y, z;

  IDX_HOST_DEVICE friend point operator+(point a, point b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  IDX_HOST_DEVICE friend point operator/(point a, int64_t count) {
    const auto n = static_cast<float>(count);
    return {a.x / n, a.y / n, a.z / n};
  }
};

// -1 for a point outside the grid.
struct voxel_of {
  const point* points;

  IDX_HOST_DEVICE int operator()(int64_t i) const {
    const point p = points[i];
    if (!(p.x >= 0 && p.x < side && p.y >= 0 && p.y < side && p.z >= 0 && p.z < side)) return -1;
    return (static_cast<int>(p.z) * side + static_cast<int>(p.y)) * side + static_cast<int>(p.x);
  }
};

struct candidate {
  float distance;  // from the voxel's centre, along the axes
  std::int32_t id;
};

struct candidate_of {
  const point* points;

  IDX_HOST_DEVICE static float off_centre(float c) { return fabsf(c - floorf(c) - 0.5F); }
  IDX_HOST_DEVICE candidate operator()(int64_t i) const {
    const point p = points[i];
    return {off_centre(p.x) + off_centre(p.y) + off_centre(p.z), static_cast<std::int32_t>(i)};
  }
};

// Candidates arrive in the order of their ids, so the first keeps a tie.
struct nearer {
  IDX_HOST_DEVICE candidate operator()(candidate a, candidate b) const {
    return b.distance < a.distance ? b : a;
  }
};

struct is_occupied {
  IDX_HOST_DEVICE bool operator()(candidate c) const { return c.id >= 0; }
};

}  // namespace cloud

// With this, idx::sum and idx::mean use the point's own + and /.
template <>
struct idx::scalar_traits<cloud::point> {
  using accumulator = cloud::point;
  IDX_HOST_DEVICE static accumulator widen(accumulator p) { return p; }
  IDX_HOST_DEVICE static accumulator narrow(accumulator p) { return p; }
};

namespace cloud {

// One entry for each occupied voxel, in the order of their numbers.
struct thinned {
  idx::array<point, idx::host> centroids;
  idx::array<candidate, idx::host> nearest;
};

thinned thin(const example::space& e, const std::vector<point>& given) {
  const auto points = example::upload(e, given);
  const idx::dims each{points.size()};
  const idx::grouping by_voxel{e.bounds(idx::bounds::pad),
                               idx::generate(each, voxel_of{points.data()}), voxels};

  const auto centroids = idx::segment_reduce(e, points, 0, by_voxel, idx::mean);

  idx::array<candidate, example::space> nearest{e, {voxels}};
  idx::index_put(e, nearest, idx::at(idx::all), candidate{0, -1});
  idx::index_reduce(e, nearest, 0, by_voxel, idx::generate(each, candidate_of{points.data()}),
                    nearer{}, {.include_self = false});

  const auto occupied = idx::nonzero(e, nearest, is_occupied{});
  return {example::download(e, idx::index_select(e, centroids, 0, occupied.column(0))),
          example::download(e, idx::index_select(e, nearest, 0, occupied.column(0)))};
}

// A noisy sphere that sticks out of the grid.
std::vector<point> make_scan() {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run must be the same
  std::normal_distribution<float> normal;
  std::vector<point> points(150'000);
  for (point& p : points) {
    const point ray{normal(random), normal(random), normal(random)};
    const float scale = (15 + normal(random) / 4) / std::hypot(ray.x, ray.y, ray.z);
    p = {16 + scale * ray.x, 16 + scale * ray.y, 12 + scale * ray.z};
  }
  return points;
}

void thin_and_verify(const example::space& e) {
  const std::vector<point> points = make_scan();
  const thinned got = thin(e, points);

  std::map<int, std::vector<int64_t>> members;
  for (int64_t i = 0; i < std::ssize(points); ++i) members[voxel_of{points.data()}(i)].push_back(i);
  members.erase(-1);
  example::require(got.centroids.size() == std::ssize(members), "each occupied voxel is there");
  int64_t row = 0;
  for (const auto& [voxel, ids] : members) {
    point total{0, 0, 0};
    candidate best = candidate_of{points.data()}(ids[0]);
    for (const int64_t i : ids) {
      total = total + points[i];
      best = nearer{}(best, candidate_of{points.data()}(i));
    }
    const point mean = total / std::ssize(ids);
    const point centroid = got.centroids(row);
    example::require(
        std::hypot(centroid.x - mean.x, centroid.y - mean.y, centroid.z - mean.z) < 1e-3,
        "each centroid matches a plain loop");
    example::require(got.nearest(row++).id == best.id, "each nearest point matches a plain loop");
  }
  std::printf("%zu points in %zu voxels\n", points.size(), members.size());
}

}  // namespace cloud

int main() { return example::run("voxels", cloud::thin_and_verify); }
