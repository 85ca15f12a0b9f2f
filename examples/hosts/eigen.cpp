// Eigen's matrices, blocks and maps as arguments, in place, whatever their storage order.
#include <Eigen/Core>
#include <idx/idx.hpp>
#include <iostream>

namespace Eigen {
template <class Dense>
  requires((int{Dense::Flags} & DirectAccessBit) != 0)
auto to_view(Dense& m) {
  using view = idx::view<std::remove_pointer_t<decltype(m.data())>>;
  if constexpr (Dense::IsVectorAtCompileTime) {
    return view{m.data(), {m.size()}, {m.innerStride()}};
  } else {
    return view{m.data(), {m.rows(), m.cols()}, {m.rowStride(), m.colStride()}};
  }
}
}  // namespace Eigen

int main() {
  const idx::host cpu;
  const Eigen::IOFormat one_line{Eigen::StreamPrecision, Eigen::DontAlignCols, " ", "; "};

  Eigen::MatrixXd forces = Eigen::MatrixXd::Zero(3, 2);
  const Eigen::Vector3i nodes{2, 0, 2};
  const Eigen::MatrixXd loads{{1, 2}, {10, 20}, {100, 200}};
  idx::index_add(cpu, forces, 0, nodes, loads);
  std::cout << forces.format(one_line) << '\n';  // prints 10 20; 0 0; 101 202

  idx::index_add(cpu, forces.row(1), 0, Eigen::Vector2i{1, 0}, loads.row(0));
  std::cout << forces.format(one_line) << '\n';  // prints 10 20; 2 1; 101 202
}
