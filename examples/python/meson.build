fs = import('fs')
python = import('python').find_installation('python3', modules: 'nanobind', pure: false)
nanobind = run_command(
  python,
  '-c', 'import nanobind; print(nanobind.__path__[0])',
  check: true,
).stdout().strip()
nanobind_dep = declare_dependency(
  compile_args: [
    '-isystem' + nanobind / 'include',
    '-isystem' + nanobind / 'ext/robin_map/include',
    '-DNB_COMPACT_ASSERTIONS',
    '-fno-strict-aliasing',
  ],
  dependencies: python.dependency(include_type: 'system'),
)

# Each entry is one set of kernels, with the C++ that instantiates it. Integers of one width share
# theirs, except for the mean; a floating sum brings the mean, and amax brings amin.
offer = 'reductions<here, @0@>::offer_@1@();'
kernels = {}
inexact = {
  'float32': 'float',
  'float16': 'idx::half',
  'bfloat16': 'idx::bfloat16',
  'complex64': 'std::complex<float>',
  'float64': 'double',
  'complex128': 'std::complex<double>',
}
foreach name, type : inexact
  foreach reduction : ['sum', 'prod', 'amax']
    kernels += {f'@name@-@reduction@': offer.format(type, reduction)}
  endforeach
endforeach
foreach bits : [8, 16, 32, 64]
  signed = f'std::int@bits@_t'
  unsigned = f'std::uint@bits@_t'
  foreach reduction : ['sum', 'prod', 'amax']
    both = offer.format(signed, reduction) + offer.format(unsigned, reduction)
    kernels += {f'int@bits@-@reduction@': both}
  endforeach
  kernels += {
    f'int@bits@-mean': offer.format(signed, 'mean'),
    f'uint@bits@-mean': offer.format(unsigned, 'mean'),
  }
endforeach
kernels += {
  'bool': offer.format('bool', 'sum') + offer.format('bool', 'prod') + offer.format('bool', 'amax'),
  'float16-into-float32': offer.format('float, idx::half', 'sum'),
  'bfloat16-into-float32': offer.format('float, idx::bfloat16', 'sum'),
}

# The operations on groups: gather_reduce, segment_reduce, embeddings, extremes and softmax.
foreach name : ['float32', 'float64', 'float16', 'bfloat16']
  kernels += {f'@name@-groups': 'fused<here, @0@>::offer();'.format(inexact[name])}
endforeach

presets = {
  'all': kernels.keys(),
  'common': [
    'float32-sum',
    'float32-amax',
    'float32-groups',
    'float16-sum',
    'bfloat16-sum',
    'complex64-sum',
    'complex64-prod',
  ],
}
wanted = []
foreach choice : get_option('python_reductions')
  foreach name : presets.get(choice, [choice])
    assert(name in kernels, f'no reduction is called @name@; there are ' + ', '.join(kernels.keys()))
    wanted += name in wanted ? [] : [name]
  endforeach
endforeach

# Every unit pays for parsing and for the shared engines again, so there are no more units than can
# be compiled at once, beside the three other large ones.
cores = run_command(
  python,
  '-c', 'import os; print(len(os.sched_getaffinity(0)))',
  check: true,
).stdout().strip().to_int()
units = cores > 5 ? cores - 3 : 2
space_sources = []
foreach unit : range(units < wanted.length() ? units : wanted.length())
  offers = []
  foreach position : range(unit, wanted.length(), units)
    offers += kernels[wanted[position]]
  endforeach
  space_sources += configure_file(
    input: 'spaces/reductions.in',
    output: f'reductions_@unit@.cpp',
    configuration: {'OFFERS': '\n  '.join(offers)},
  )
endforeach
space_sources += files(
  'spaces/finding.cpp',
  'spaces/grouping.cpp',
  'spaces/reading.cpp',
  'spaces/resources.cpp',
  'spaces/writing.cpp',
)

have_host = get_option('python_host')
assert(have_host or have_cuda, 'the Python module needs the host, CUDA or both')
space_deps = [idx_dep, dlpack_dep]
spaces = []
module_deps = [space_deps, nanobind_dep]
if have_host
  spaces += static_library(
    'host_space',
    space_sources,
    dependencies: space_deps,
    gnu_symbol_visibility: 'hidden',
  )
endif
if have_cuda
  cuda_sources = []
  foreach source : space_sources
    cuda_sources += fs.copyfile(source, fs.stem(source) + '.cu')
  endforeach
  spaces += static_library(
    'cuda_space',
    cuda_sources,
    cuda_args: [cuda_args, '-Xcompiler=-fvisibility=hidden'],
    dependencies: space_deps,
  )
  module_deps += cudart_dep
endif

python.extension_module(
  'idx',
  'module/arguments.cpp',
  'module/executors.cpp',
  'module/groups.cpp',
  'module/main.cpp',
  'module/operations.cpp',
  'module/tensors.cpp',
  cpp_args: [
    '-DBINDING_HAS_HOST=' + have_host.to_string(),
    '-DBINDING_HAS_CUDA=' + have_cuda.to_string(),
  ],
  dependencies: module_deps,
  link_language: 'cpp',
  link_whole: spaces,
  link_with: static_library(
    'nanobind',
    nanobind / 'src/nb_combined.cpp',
    dependencies: nanobind_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=1', 'warning_level=0'],
  ),
  override_options: 'optimization=1',
)
