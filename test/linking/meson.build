# Unoptimised, every inline function is emitted, and so meets its twins at the link.
unoptimised = {'dependencies': idx_dep, 'override_options': 'optimization=0'}
native = cpp.get_supported_arguments('-march=native', '-ffp-contract=fast')
baseline = static_library('baseline', 'unit.cpp', cpp_args: '-DUNIT=baseline_unit', kwargs: unoptimised)
policies = static_library('policies', 'policies.cpp', kwargs: unoptimised)
units = [
  baseline,
  static_library('native', 'unit.cpp', cpp_args: [native, '-DUNIT=native_unit'], kwargs: unoptimised),
  policies,
]
test('extern host policy', find_program('spared.sh'), args: [baseline, policies])

plugins = []
cuda_defines = []
if have_cuda
  nvcc_unit = static_library(
    'nvcc',
    'unit.cu',
    cuda_args: [cuda_args, '-DUNIT=nvcc_unit'],
    kwargs: unoptimised,
  )
  kernels = static_library('kernels', 'policies.cu', cuda_args: cuda_args, dependencies: idx_dep)
  units += [nvcc_unit, kernels]
  test('extern device policy', find_program('spared.sh'), args: [nvcc_unit, kernels])

  plugin = static_library('plugin', 'plugin.cu', cuda_args: cuda_args, dependencies: idx_dep, pic: true)
  cuda_defines += '-DHAS_NVCC_UNIT'
  foreach name : ['FIRST', 'SECOND']
    plugins += shared_module(
      name.to_lower(),
      link_whole: plugin,
      dependencies: cudart_dep,
      link_language: 'cpp',
    )
    cuda_defines += '-D@0@_PLUGIN="@1@"'.format(name, plugins[-1].full_path())
  endforeach
endif

program = executable(
  'idx_test_linking',
  'main.cpp',
  cpp_args: ['-ffp-contract=off', cuda_defines],
  link_with: units,
  dependencies: [catch2_dep, cudart_dep],
  link_language: 'cpp',
)
test('linking', program, args: ['--reporter', 'TAP'], protocol: 'tap', depends: plugins)
