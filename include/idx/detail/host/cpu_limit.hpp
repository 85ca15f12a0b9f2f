// How many CPUs the process may use.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifdef __linux__
#include <sched.h>
#endif

#include "../config.hpp"

namespace idx::detail::host {

// The first bytes of a file, or none if it cannot be read.
struct file_start {
  char text[4096] = {};

  [[gnu::cold, IDX_OUT_OF_LINE]] explicit file_start(const char* path) {
    std::FILE* file = std::fopen(path, "re");
    if (file == nullptr) return;
    text[std::fread(text, 1, sizeof text - 1, file)] = '\0';
    std::fclose(file);
  }
};

struct control_group {
  const char* root;
  const char* path;
  int path_length;

  [[nodiscard, gnu::cold, IDX_OUT_OF_LINE]] file_start read(const char* controller,
                                                            const char* name) const {
    char file[4096];
    std::snprintf(file, sizeof file, "%s%s%.*s/%s", root, controller, path_length, path, name);
    return file_start{file};
  }
};

// Lowers `cpus` to a quota given as "time period", or with the period apart. "max" and -1 stand for
// none.
[[gnu::cold, IDX_OUT_OF_LINE]] inline int within_quota(int cpus, const char* quota,
                                                       const char* apart = nullptr) {
  char* rest = nullptr;
  const long time = std::strtol(quota, &rest, 10);
  const long period = std::strtol(apart != nullptr ? apart : rest, nullptr, 10);
  if (time <= 0 || period <= 0 || time / period >= cpus) return cpus;
  return static_cast<int>((time + period - 1) / period);
}

// `groups` is the text of /proc/self/cgroup. A quota on any group above the process's own binds it
// too. Both versions of cgroups are read.
[[gnu::cold, IDX_OUT_OF_LINE]] inline int within_groups(int cpus, const char* groups,
                                                        const char* root) {
  static constexpr const char* labels[] = {"0::", ":cpu,cpuacct:", ":cpu:"};
  for (const char* label : labels) {
    const char* const line = std::strstr(groups, label);
    const char* const path = line != nullptr ? line + std::strlen(label) : "";
    const std::size_t length = std::strcspn(path, "\n");
    for (std::size_t end = 0; end <= length; ++end) {
      if (end < length && path[end] != '/') continue;
      const control_group group{root, path, static_cast<int>(end)};
      cpus = within_quota(cpus, group.read("", "cpu.max").text);
      cpus = within_quota(cpus, group.read("/cpu", "cpu.cfs_quota_us").text,
                          group.read("/cpu", "cpu.cfs_period_us").text);
    }
  }
  return cpus;
}

[[gnu::cold]] inline int usable_cpus() {
  int cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
  cpus = within_groups(cpus, file_start{"/proc/self/cgroup"}.text, "/sys/fs/cgroup");
#endif
  return cpus > 1 ? cpus : 1;
}

}  // namespace idx::detail::host
