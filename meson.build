project(
  'idx',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.4',
  default_options: [
    'buildtype=release',
    'b_ndebug=if-release',
    'cpp_std=c++20',
    'cuda_std=c++20',
    'warning_level=2',
  ],
)

idx_dep = declare_dependency(include_directories: 'include', dependencies: dependency('threads'))
meson.override_dependency('idx', idx_dep)

install_subdir('include/idx', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'idx',
  description: 'Tensor indexing with the same bits on the host and the GPU',
  extra_cflags: '-pthread',
  libraries: '-pthread',
  install_dir: get_option('datadir') / 'pkgconfig',
)

# A parent project needs only the headers.
if meson.is_subproject()
  subdir_done()
endif

have_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
gpu_arch = get_option('gpu_arch')
if have_cuda and gpu_arch == ''
  gpu_arch = 'sm_90'
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    gpus = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
    if gpus.returncode() == 0
      gpu_arch = 'sm_' + gpus.stdout().split()[0].replace('.', '')
    endif
  endif
endif
cuda_args = have_cuda ? ['-arch=' + gpu_arch, '--cudart=static'] : []

have_tests = dependency('catch2', version: '>=3.4', required: get_option('tests')).found()
benchmark_dep = dependency(
  'benchmark',
  version: '>=1.8',
  include_type: 'system',
  required: get_option('benchmarks'),
)

if have_tests
  subdir('test')
endif
if benchmark_dep.found()
  subdir('benchmark')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('python')
  subdir('examples/python')
endif

summary(
  {
    'CUDA': have_cuda ? gpu_arch : false,
    'tests': have_tests,
    'benchmarks': benchmark_dep.found(),
    'examples': get_option('examples'),
    'Python module': get_option('python'),
  },
  bool_yn: true,
)
