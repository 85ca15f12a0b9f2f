// Message passing and attention on a graph. No tensor has a row of features for each edge.
//
//     idx_graph_attention [FILE]    an edge list; without one, it makes a heavy-tailed graph

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "edge_list.hpp"
#include "space.hpp"

namespace {

using std::int64_t;

constexpr int64_t width = 16;

// The dot product of the features at an edge's two ends.
struct edge_score {
  const float* features;
  const int64_t* sources;
  const int64_t* targets;

  IDX_HOST_DEVICE float operator()(int64_t edge) const {
    float score = 0;
    for (int64_t j = 0; j < width; ++j) {
      score += features[sources[edge] * width + j] * features[targets[edge] * width + j];
    }
    return score;
  }
};

struct layers {
  idx::array<float, idx::host> smoothed;  // the mean of each node's neighbours
  idx::array<float, idx::host> attended;  // their sum, weighted by a softmax of the scores
};

layers run_layers(const example::space& e, const example::edge_list& graph,
                  const idx::view<const float>& features) {
  const auto x = example::upload(e, features);
  const auto sources = example::upload(e, graph.sources);
  const auto targets = example::upload(e, graph.targets);

  // Check and sort the edges once. A model would keep this for every layer and every step.
  const idx::grouping incoming{e, idx::edges{sources, targets}, graph.nodes};
  const auto smoothed = idx::gather_reduce(e, x, incoming, idx::mean);

  idx::array<float, example::space> scores{e, {sources.size()}};
  const edge_score score{x.data(), sources.data(), targets.data()};
  idx::index_put(e, scores, idx::at(idx::all), idx::generate({scores.size()}, score));
  const auto shares = idx::group_softmax(e, scores, 0, incoming);
  const auto attended = idx::gather_reduce(e, x, idx::edges{sources, incoming, shares}, idx::sum);
  return {example::download(e, smoothed), example::download(e, attended)};
}

// The same by plain loops in double.
void verify(const layers& got, const example::edge_list& graph, const std::vector<float>& x) {
  const edge_score score{x.data(), graph.sources.data(), graph.targets.data()};
  std::vector<double> degrees(graph.nodes);
  std::vector<double> totals(graph.nodes);
  std::vector<double> plain(x.size());
  std::vector<double> weighted(x.size());
  for (int64_t edge = 0; edge < std::ssize(graph.sources); ++edge) {
    const int64_t to = graph.targets[edge];
    const double power = std::exp(double{score(edge)});
    degrees[to] += 1;
    totals[to] += power;
    for (int64_t j = 0; j < width; ++j) {
      plain[to * width + j] += x[graph.sources[edge] * width + j];
      weighted[to * width + j] += power * x[graph.sources[edge] * width + j];
    }
  }
  bool close = true;
  double sum_of_squares = 0;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const bool reached = degrees[i / width] > 0;
    const double attended = reached ? weighted[i] / totals[i / width] : 0;
    close &=
        std::abs(got.smoothed.data()[i] - (reached ? plain[i] / degrees[i / width] : 0)) < 1e-4;
    close &= std::abs(got.attended.data()[i] - attended) < 1e-4;
    sum_of_squares += attended * attended;
  }
  example::require(close, "both layers match a plain loop");
  std::printf("%td nodes, %td edges, largest in-degree %.0f, norm after attention %.4f\n",
              std::ssize(degrees), std::ssize(graph.sources),
              *std::max_element(degrees.begin(), degrees.end()), std::sqrt(sum_of_squares));
}

example::edge_list heavy_tailed_graph(std::mt19937& random) {
  example::edge_list graph{5000, {}, {}};
  std::uniform_real_distribution<double> unit;
  for (int edge = 0; edge < 100'000; ++edge) {
    graph.sources.push_back(static_cast<int64_t>(random() % graph.nodes));
    graph.targets.push_back(static_cast<int64_t>(std::pow(graph.nodes, unit(random))) - 1);
  }
  return graph;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run("graph_attention", [&](const example::space& e) {
    if (argc > 2) throw std::invalid_argument("give one edge list, or none");
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run must be the same
    const auto graph = argc == 2 ? example::read_edge_list(argv[1]) : heavy_tailed_graph(random);
    std::vector<float> features(graph.nodes * width);
    for (float& value : features) value = std::uniform_real_distribution<float>{-1, 1}(random);
    verify(run_layers(e, graph, {features.data(), {graph.nodes, width}}), graph, features);
  });
}
