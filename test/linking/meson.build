# Unoptimised, every inline function is emitted, and so meets its twins at the link.
unoptimised = {'dependencies': idx_dep, 'override_options': 'optimization=0'}
native = cpp.get_supported_arguments('-march=native', '-ffp-contract=fast')
units = [
  static_library('baseline', 'unit.cpp', cpp_args: '-DUNIT=baseline_unit', kwargs: unoptimised),
  static_library('native', 'unit.cpp', cpp_args: [native, '-DUNIT=native_unit'], kwargs: unoptimised),
  static_library('policies', 'policies.cpp', kwargs: unoptimised),
]
if have_cuda
  units += static_library(
    'nvcc',
    'unit.cu',
    cuda_args: [cuda_args, '-DUNIT=nvcc_unit'],
    kwargs: unoptimised,
  )
endif

program = executable(
  'idx_test_linking',
  'main.cpp',
  cpp_args: ['-ffp-contract=off', have_cuda ? '-DHAS_NVCC_UNIT' : []],
  link_with: units,
  dependencies: [catch2_dep, cudart_dep],
  link_language: 'cpp',
)
test('linking', program, args: ['--reporter', 'TAP'], protocol: 'tap')
