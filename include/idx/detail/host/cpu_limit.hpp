// How many CPUs the process may use.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace idx::detail::host {

// Empty if the file cannot be read.
inline std::string start_of_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  char text[4096];
  const std::size_t length = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, length};
}

// Lowers `cpus` to a quota given as "time period". "max" and -1 stand for none.
inline int within_quota(int cpus, const std::string& quota) {
  char* rest = nullptr;
  const long time = std::strtol(quota.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  if (time <= 0 || period <= 0 || time / period >= cpus) return cpus;
  return static_cast<int>((time + period - 1) / period);
}

// The path that follows `label` in the text of /proc/self/cgroup.
inline std::string group_after(const std::string& groups, const std::string& label) {
  const std::size_t found = groups.find(label);
  if (found == std::string::npos) return {};
  const std::size_t begin = found + label.size();
  return groups.substr(begin, groups.find('\n', begin) - begin);
}

// A quota on any group above the process's own binds it too. Both versions of cgroups are read.
inline int within_groups(int cpus, const std::string& groups, const std::string& root) {
  for (const char* label : {"0::", ":cpu,cpuacct:", ":cpu:"}) {
    for (std::string group = group_after(groups, label);; group.resize(group.rfind('/'))) {
      const std::string old_style = std::string{root}.append("/cpu").append(group);
      cpus = within_quota(cpus, start_of_file(std::string{root}.append(group).append("/cpu.max")));
      cpus = within_quota(cpus, start_of_file(old_style + "/cpu.cfs_quota_us") +
                                    start_of_file(old_style + "/cpu.cfs_period_us"));
      if (group.find('/') == std::string::npos) break;
    }
  }
  return cpus;
}

[[gnu::cold]] inline int usable_cpus() {
  int cpus = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
  cpus = within_groups(cpus, start_of_file("/proc/self/cgroup"), "/sys/fs/cgroup");
#endif
  return cpus > 1 ? cpus : 1;
}

}  // namespace idx::detail::host
