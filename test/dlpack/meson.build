if dlpack_dep.found()
  program = executable(
    'idx_test_dlpack',
    'dlpack.cpp',
    dependencies: [idx_dep, dlpack_dep, catch2_dep],
    override_options: 'optimization=0',
  )
  test('dlpack', program, args: ['--reporter', 'TAP'], protocol: 'tap')
else
  test('dlpack', find_program('echo'), args: '1..0 # SKIP no dlpack.h', protocol: 'tap')
endif
