test_root = include_directories('.')

# The reference is only right if the compiler rounds each multiply and each add. It and the
# fixtures are not under test, so they stay quick in unoptimised and sanitized builds.
support = static_library(
  'support',
  'digests/cases.cpp',
  'digests/table.cpp',
  'reference/addressing.cpp',
  'reference/reduction.cpp',
  'reference/softmax.cpp',
  'support/inputs.cpp',
  'support/storage.cpp',
  cpp_args: ['-ffp-contract=off', '-fno-sanitize=all'],
  dependencies: catch2_dep.partial_dependency(compile_args: true, includes: true),
  override_options: 'optimization=2',
)
support_dep = declare_dependency(
  include_directories: test_root,
  dependencies: [idx_dep, catch2_dep],
  link_with: support,
)
executable('idx_write_digests', 'digests/write.cpp', link_with: support, build_by_default: false)
host_dep = declare_dependency(
  dependencies: support_dep,
  link_whole: static_library('host_memory', 'support/host_memory.cpp'),
)

# OpenMP's runtime is not instrumented, so ThreadSanitizer would not see its barriers.
openmp_dep = 'thread' in get_option('b_sanitize') ? [] : dependency('openmp', required: false)

# Each list of tests is one translation unit, because the engines take long to compile.
host_sources = ['host/reductions.cpp', 'host/indexing.cpp', 'host/groups.cpp']
programs = {
  'digest table': executable(
    'idx_test_table',
    'digests/table_test.cpp',
    dependencies: support_dep,
    override_options: 'optimization=0',
  ),
  'host': executable(
    'idx_test_host',
    host_sources,
    dependencies: [host_dep, openmp_dep],
  ),
  'host with -march=native': executable(
    'idx_test_native',
    'flags/native.cpp',
    cpp_args: cpp.get_supported_arguments('-march=native', '-ffp-contract=fast'),
    dependencies: host_dep,
  ),
}

include_flag = '-I' + meson.project_source_root() / 'include'
syntax_only = [cpp.cmd_array(), '-std=c++20', include_flag, '-fsyntax-only']
refusals = {'host refusals': [files('refusals/host.cpp'), syntax_only]}

if have_cuda
  device_dep = declare_dependency(
    dependencies: [support_dep, cudart_dep],
    sources: 'support/device_memory.cu',
  )
  programs += {
    'cuda': executable(
      'idx_test_cuda',
      'device/reductions.cu',
      'device/indexing.cu',
      'device/groups.cu',
      dependencies: device_dep,
      kwargs: cuda_program,
    ),
    'cuda with --use_fast_math': executable(
      'idx_test_fast_math',
      'flags/fast_math.cu',
      dependencies: device_dep,
      kwargs: cuda_program + {'cuda_args': [cuda_args, '--use_fast_math']},
    ),
  }
  nvcc = [meson.get_compiler('cuda').cmd_array(), '-std=c++20', include_flag]
  refusals += {'cuda refusals': [files('refusals/device.cu'), nvcc, '-cuda', '-o', '/dev/null']}
else
  test('cuda', find_program('echo'), args: '1..0 # SKIP built without CUDA', protocol: 'tap')
endif

# Without a GPU every CUDA test skips, which Catch2 would otherwise count as a failure.
tap = ['--reporter', 'TAP', '--allow-running-no-tests']
foreach name, program : programs
  test(name, program, args: tap, protocol: 'tap', timeout: 600)
endforeach

# These end or reset the process's use of the GPU, so each has a process of its own.
foreach tag : have_cuda ? ['exit', 'reset'] : []
  test(f'cuda @tag@', programs['cuda'], args: [f'[@tag@]', tap], protocol: 'tap', timeout: 600)
endforeach

foreach name, args : refusals
  test(name, find_program('refusals/check.sh'), args: args, protocol: 'tap', timeout: 300)
endforeach
