demo = executable(
  'idx_demo',
  files('demo/main.cpp', 'demo/tokens.cpp'),
  have_cuda ? files('demo/gpu.cu') : [],
  cpp_args: have_cuda ? ['-DDEMO_HAS_CUDA'] : [],
  dependencies: [idx_dep, cudart_dep],
  kwargs: cuda_program,
)

test('demo', demo, args: files('demo/sample.txt'), suite: 'examples')

# Each example is one source file, and with CUDA two programs.
edge_list = static_library('edge_list', 'edge_list.cpp')
foreach name : ['graph_attention', 'kv_cache', 'deposition', 'voxels']
  sources = {name: name + '.cpp'}
  if have_cuda
    sources += {name + '_cuda': import('fs').copyfile(name + '.cpp', name + '.cu')}
  endif
  foreach target, source : sources
    program = executable(
      'idx_' + target,
      source,
      dependencies: [idx_dep, cudart_dep],
      link_with: name == 'graph_attention' ? edge_list : [],
      kwargs: cuda_program,
    )
    test(target, program, suite: 'examples')
    if target == 'graph_attention'
      test('edge lists', files('edge_list_test.sh'), args: program, protocol: 'tap', suite: 'examples')
    endif
  endforeach
endforeach
