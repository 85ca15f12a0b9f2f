// Masks among a subscript's keys, turned into the index arrays that they stand for.
#pragma once

#include "../addressing.hpp"
#include "compaction.hpp"

namespace idx::detail {

// Broadcasts the masks' coordinate lists against each other and the other keys, where their lengths
// are known only in the space's memory. What is past the common length is left out.
struct fit_masks {
  struct list {
    int64_t* coordinates;  // `capacity` of them
    const int64_t* length;
  };
  list lists[max_rank + 1];
  int size;
  int64_t others;    // the length that the other keys give, or 1
  int64_t required;  // the length that the values demand, or 1
  int64_t* common;   // receives the common length; these two may be null
  int64_t* mailbox;

  template <class Report>
  IDX_INLINE void operator()(int64_t i, const Report& report) const {
    int64_t length = others;
    for (int k = 0; k < size; ++k) {
      const int64_t own = *lists[k].length;
      if (own != 1 && length != 1 && own != length) {
        if (i == 0) report(fault{fault_kind::mask_length, 0, own, 0, length});
        return;
      }
      if (own != 1) length = own;
    }
    if (i == 0) {
      if (required != 1 && required != length) {
        report(fault{fault_kind::mask_length, 0, length, 0, required});
      }
      if (common != nullptr) *common = length;
      if (mailbox != nullptr) *mailbox = length;
    }
    for (int k = 0; k < size; ++k) {
      if (i >= length) {
        lists[k].coordinates[i] = left_out;
      } else if (i > 0 && *lists[k].length == 1) {
        lists[k].coordinates[i] = lists[k].coordinates[0];
      }
    }
  }
};

// A mask key becomes one subscript, of flat positions in the dims that it covers.
struct mask_key {
  tensor mask;
  tensor covered;
  size_t subscript;
};

// Lists up to `capacity` positions of ones, and makes them the subscript's index.
template <class Call>
int64_t* list_positions(Call& c, subscript& s, const bitmap& ones, int64_t capacity) {
  auto* positions = reinterpret_cast<int64_t*>(c.scratch(greater(capacity, 1) * 8));
  run_coordinates(c, ones, coordinates_job{dense(positions, 8, {capacity, 1}), {ones.size}});
  s.index = {dense(positions, 8, {capacity}), true};
  return positions;
}

}  // namespace idx::detail
