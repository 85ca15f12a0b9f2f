checker = find_program('check.py')
test('the pages quote built code', checker, args: 'excerpts', suite: 'manual')
test('no include points back', find_program('../headers/layers.py'), suite: 'manual')

# These programs call every operation, so they also hold the headers to strict warnings.
strict = ['-Werror=pedantic', '-Werror=conversion', '-Werror=shadow']
have_gpu = have_cuda and find_program('nvidia-smi', required: false).found()
sources = {
  'first': files('../../examples/first/first.cpp'),
  'operations': files('operations.cpp'),
  'extending': files('extending.cpp'),
}
if have_cuda
  sources += {'first_cuda': files('../../examples/first/first.cu'), 'streams_cuda': files('streams.cu')}
endif

foreach name, source : sources
  program = executable(
    name,
    source,
    cpp_args: strict,
    dependencies: [idx_dep, cudart_dep],
    override_options: 'optimization=0',
    kwargs: cuda_program,
  )
  if have_gpu or not name.endswith('_cuda')
    test(name, checker, args: ['output', source, program], suite: 'manual')
  endif
endforeach
