checker = find_program('../../test/manual/check.py')
eigen = dependency('eigen3', version: '>=3.4', include_type: 'system', required: false)

examples = {'openmp': ['openmp.cpp', dependency('openmp')]}
if eigen.found()
  examples += {'eigen': ['eigen.cpp', eigen]}
else
  test('eigen', find_program('echo'), args: '1..0 # SKIP no Eigen', protocol: 'tap')
endif
if have_cuda
  examples += {'thrust': ['thrust.cu', cudart_dep]}
endif
foreach name, parts : examples
  program = executable(name, parts[0], dependencies: [idx_dep, parts[1]], kwargs: cuda_program)
  test(name, checker, args: ['output', files(parts[0]), program])
endforeach

sharded = executable(
  'sharded',
  'mpi/main.cpp',
  dependencies: [idx_dep, dependency('mpi', language: 'cpp', include_type: 'system')],
)
foreach ranks : ['1', '2', '3', '4']
  test(
    'mpi-' + ranks,
    find_program('mpiexec'),
    args: ['-n', ranks, sharded],
    # Open MPI would refuse more ranks than cores.
    env: {'OMPI_MCA_rmaps_base_oversubscribe': '1', 'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe'},
    timeout: 120,
    verbose: true,
  )
endforeach

# PyTorch builds its extensions itself.
test(
  'pytorch',
  find_program('python3'),
  args: ['-B', files('pytorch/test_extension.py'), meson.current_build_dir() / 'pytorch', have_cuda ? 'cuda' : 'host'],
  timeout: 900,
  verbose: true,
)

# For ./dev compile-cuda. A CPU build of PyTorch has the CUDA headers, but not their library, nor
# the one generated header, which only Windows needs.
if have_cuda
  query = 'from torch.utils.cpp_extension import include_paths as p; print(*p(), sep="\\n", end="")'
  torch_args = ['-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE']
  foreach folder : run_command('python3', '-c', query, check: true).stdout().split('\n')
    torch_args += '-isystem=' + folder
  endforeach
  static_library(
    'pytorch_cuda',
    'pytorch/cuda.cu',
    cuda_args: [cuda_args, torch_args],
    dependencies: idx_dep,
    build_by_default: false,
  )
endif
