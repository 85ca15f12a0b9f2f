// Sums listed groups of short rows of float or double, as message passing and embedding bags do.
//
// Such a row takes a few nanoseconds, so the general route's list of runs, and its states in
// memory, would add a third. Here a task walks its groups' offsets itself, with a row's states in
// registers.
#pragma once

#include "line_stream.hpp"
#include "listed_groups.hpp"
#include "run_kernels.hpp"

namespace idx::detail::host {

template <class Fold, class Real = typename Fold::value>
concept is_real_sum = real_float<Real> && std::same_as<typename Fold::source, Real> &&
                      std::same_as<decltype(Fold::rule), sum_rule<Real>> && !Fold::is_computed;

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif
// `add` and `multiply` on a vector of totals. Left to find the vectors itself, g++ keeps the totals
// in memory.
template <class Real, int64_t Lanes>
struct vector_total {
  using bits = typename format_of<Real>::bits;
  using reals [[gnu::vector_size(Lanes * sizeof(Real))]] = Real;
  using words [[gnu::vector_size(Lanes * sizeof(Real))]] = bits;
  reals lanes;

  IDX_MELT void add(const byte* amounts) {
    reals given;
    std::memcpy(&given, amounts, sizeof given);
    lanes += given;
  }

  IDX_MELT void add(const byte* amounts, Real weight, fusion_barrier barrier) {
    reals given;
    std::memcpy(&given, amounts, sizeof given);
    const words product = __builtin_bit_cast(words, weight * given);
    lanes += __builtin_bit_cast(reals, product ^ static_cast<bits>(barrier.zero));
  }
};
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif

template <class Fold>
class register_sum {
  using real = typename Fold::value;
  static constexpr int64_t item = size_of<real>;
  static constexpr int64_t most_vectors = 8;
  static_assert(most_vectors * cache_line <= line_stream::most_bytes);

 public:
  register_sum(context& c, const group_job& job, const listed_groups& groups, const Fold& fold)
      : c_{c}, job_{job}, rows_{job.rows}, groups_{groups}, fold_{fold} {}

  // Returns false, with nothing done, for a job that does not suit it.
  bool run() {
    const int64_t bytes = rows_.inner.size * item;
    const bool has_lines = rows_.inner.rank == 1 && rows_.outer.size == 1 &&
                           rows_.slots.rank == 1 && rows_.positions.rank == 1 &&
                           rows_.inner.stride(0, 0) == item && rows_.inner.stride(0, 1) == item;
    const int64_t work = groups_.size() + job_.list.groups;
    const int64_t lanes = c_.lanes_for(work, bytes);
    if (!has_lines || job_.sources == nullptr || fold_.is_weighted() || c_.level == isa::baseline ||
        bytes < cache_line || groups_.long_ones().longest() * (2 * lanes - 2) > work) {
      return false;
    }
    return c_.level == isa::avx512 ? run_form<isa::avx512>(divide_up(bytes, 64))
                                   : run_form<isa::avx2>(divide_up(bytes, 32));
  }

 private:
  template <isa Level, int64_t Vectors = Level == isa::avx512 ? 1 : 2>
  bool run_form(int64_t vectors) {
    if constexpr (Vectors < most_vectors) {
      if (vectors > Vectors) return run_form<Level, Vectors + 1>(vectors);
    }
    if (vectors != Vectors) return false;
    // The first-level cache can wait for fewer lines, which are enough for a table in cache.
    is_table_cached() ? share_out_form<Level, Vectors, 3>() : share_out_form<Level, Vectors, 2>();
    return true;
  }

  template <isa Level, int64_t Vectors, int Locality>
  void share_out_form() {
    share_out([&](range groups, line_stream* stream) {
      in_isa<Level>([this, groups, stream](auto tag) IDX_MELT {
        this->template sum_groups<Vectors, Locality>(tag, groups, stream);
      });
    });
  }

  [[nodiscard]] bool is_table_cached() const {
    return rows_.positions.size * rows_.inner.size * item <= 3 * cached_bytes;
  }

  // Whether every row of a large result is written and none is read. Fetching their lines would
  // push the table out of the caches, if it is there.
  [[nodiscard]] bool streams() const {
    const int64_t bytes = rows_.inner.size * item;
    return job_.if_empty != nullptr && !fold_.include_self && rows_.slots.stride(0) == bytes &&
           job_.list.groups * bytes >= 4 * near_bytes && is_table_cached();
  }

  // Tasks take equal shares of the rows that are read and written.
  void share_out(function_ref<range, line_stream*> sum) {
    partials_ = c_.scratch_for<byte>(groups_.long_ones().runs(), rows_.inner.size * item);
    const int32_t* const offsets = job_.list.offsets;
    const int64_t work = groups_.size() + job_.list.groups;
    const int64_t tasks = c_.tasks_for(work, rows_.inner.size * item);
    const auto first_group = [&](int64_t done) {
      const auto is_done = [&](const int32_t& at) {
        return at - offsets[0] + (&at - offsets) < done;
      };
      return std::partition_point(offsets, offsets + job_.list.groups, is_done) - offsets;
    };
    c_.parallel(tasks, [&](int64_t task) {
      const range part = share(work, tasks, task);
      const range groups{first_group(part.begin), first_group(part.end)};
      if (!streams()) return sum(groups, nullptr);
      line_stream stream{rows_.table + groups.begin * rows_.slots.stride(0)};
      sum(groups, &stream);
      stream.finish();
      finish_streaming();
    });
  }

  // One row's states. `Locality` is the cache that rows are prefetched into.
  template <int64_t Lanes, int64_t Vectors, int Locality>
  struct row_sum {
    static constexpr int64_t ahead = Locality == 3 ? 16 : 24;
    Fold fold;
    int64_t width;
    int64_t stride;
    const byte* dense;
    const int32_t* sources;
    int64_t size;  // of the sources

    // Calls `body(total, its offset in a row)`.
    template <class Body>
    IDX_MELT void each_column(real* totals, const Body& body) const {
      for_each_vector<Lanes, Vectors>(width, [&](int64_t v, int64_t j) IDX_MELT {
        for_lanes<Lanes>([&](int64_t i) IDX_MELT { body(totals[v * Lanes + i], (j + i) * item); });
      });
    }

    IDX_MELT void prefetch(const byte* row) const {
      for_each_vector<cache_line / item, divide_up(Vectors * Lanes * item, cache_line)>(
          width, [&](int64_t line, int64_t /*column*/)
                     IDX_MELT { __builtin_prefetch(row + line * cache_line, 0, Locality); });
      __builtin_prefetch(row + width * item - 1, 0, Locality);
    }

    // Starts each total from `first(offset)`, adds at least one row, and calls `last(total,
    // offset)`.
    template <class First, class Last>
    IDX_MELT void run(range places, const First& first, const Last& last) const {
      alignas(cache_line) real totals[Vectors * Lanes];
      each_column(totals, [&](real& total, int64_t at) IDX_MELT { total = first(at); });
      vector_total<real, Lanes> held[Vectors];
      for_each_vector<Lanes, Vectors>(width, [&](int64_t v, int64_t /*j*/) IDX_MELT {
        std::memcpy(&held[v].lanes, totals + v * Lanes, sizeof *held);
      });
      const int32_t* const later = sources + (places.end + ahead <= size ? ahead : 0);
      int64_t k = places.begin;
      do {
        prefetch(dense + later[k] * stride);
        const byte* const row = dense + sources[k] * stride;
        for_each_vector<Lanes, Vectors>(width, [&](int64_t v, int64_t j) IDX_MELT {
          if constexpr (Fold::has_weights) {
            const auto weight = load<real>(reinterpret_cast<const byte*>(fold.weights + k));
            held[v].add(row + j * item, weight, fold.barrier);
          } else {
            held[v].add(row + j * item);
          }
        });
      } while (__builtin_expect(++k < places.end, 1));
      for_each_vector<Lanes, Vectors>(width, [&](int64_t v, int64_t /*j*/) IDX_MELT {
        std::memcpy(totals + v * Lanes, &held[v].lanes, sizeof *held);
      });
      each_column(totals, last);
    }
  };

  template <int64_t Vectors, int Locality, class Tag, int64_t Lanes = Tag::vector_bytes / item>
  IDX_MELT void sum_groups(Tag tag, range groups, line_stream* stream) const {
    if (Locality != 3) stream = nullptr;  // as `streams` says, but known to the compiler
    const row_sum<Lanes, Vectors, Locality> sum{
        without_alpha(fold_), rows_.inner.size, rows_.positions.stride(0),
        rows_.dense,          job_.sources,     job_.list.size};
    const real identity = identity_of(sum.fold.rule);
    const int32_t* const offsets = job_.list.offsets;
    const int64_t pitch = rows_.slots.stride(0);
    // The commonest case has code of its own, with no branch that would send the states to memory.
    const uint64_t longest_plain = fold_.include_self || fold_.rule.averages ? 0 : run_length;
    for (int64_t g = groups.begin; g < groups.end; ++g) {
      const range all{offsets[g], offsets[g + 1]};
      byte* const target = stream != nullptr ? stream->room() : rows_.table + g * pitch;
      if (stream == nullptr) sum.prefetch(target + 8 * pitch);
      if (__builtin_expect(static_cast<uint64_t>(all.size() - 1) < longest_plain, 1)) {
        sum.run(
            all, [&](int64_t /*at*/) IDX_MELT { return identity; },
            [&](real total, int64_t at) IDX_MELT { store(target + at, with_plain_nan(total)); });
      } else if (all.size() > 0) {
        sum_any_group(sum, all, target);
      } else if (job_.if_empty != nullptr) {
        const auto fill = load<real>(job_.if_empty);
        real unread[Vectors * Lanes];
        sum.each_column(unread,
                        [&](real& /*total*/, int64_t at) IDX_MELT { store(target + at, fill); });
      }
      if (stream != nullptr) stream->append(tag, pitch);
    }
  }

  template <int64_t Lanes, int64_t Vectors, int Locality>
  IDX_MELT void sum_any_group(const row_sum<Lanes, Vectors, Locality>& sum, range all,
                              byte* target) const {
    alignas(cache_line) real zeros[Vectors * Lanes];
    alignas(cache_line) byte only_run[sizeof zeros];
    for_lanes<Vectors * Lanes>([&](int64_t i) IDX_MELT { zeros[i] = identity_of(sum.fold.rule); });
    const byte* seed = sum.fold.include_self ? target : reinterpret_cast<byte*>(zeros);
    byte* result = all.size() > run_length ? partials_of(all) : only_run;
    for (int64_t begin = all.begin; begin < all.end; begin += run_length) {
      sum.run(
          {begin, lesser(begin + run_length, all.end)},
          [&](int64_t at) IDX_MELT { return load<real>(seed + at); },
          [&](real total, int64_t at) IDX_MELT { store(result + at, total); });
      seed = reinterpret_cast<byte*>(zeros);
      result += sum.width * item;
    }
    if (all.size() > run_length) return finish_long(all, target);
    with_known_averaging(sum.fold, [&](const Fold& known) IDX_MELT {
      sum.each_column(zeros, [&](real& /*total*/, int64_t at) IDX_MELT {
        store(target + at, known.finish(load<real>(only_run + at), all.size()));
      });
    });
  }

  [[nodiscard]] byte* partials_of(range places) const {
    const int64_t window = (places.begin - groups_.first_place()) / run_length;
    return partials_ + groups_.long_ones().in_window(window).first_run * rows_.inner.size * item;
  }

  [[IDX_OUT_OF_LINE]] void finish_long(range places, byte* target) const {
    const int64_t width = rows_.inner.size;
    fold_partials<Fold>(
        &fold_, {partials_of(places), divide_up(places.size(), run_length), width, places.size()},
        target, {0, 0, item, item, width, 0});
  }

  context& c_;
  const group_job& job_;
  const row_geometry& rows_;
  const listed_groups& groups_;
  const Fold& fold_;
  byte* partials_ = nullptr;
};

}  // namespace idx::detail::host
