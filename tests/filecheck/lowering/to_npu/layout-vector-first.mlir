// RUN: npuc-opt %s -p select-kernels,fuse-epilogues | filecheck %s

// The matrix gives the columns, and the bias joins the product.
// CHECK-LABEL: @matrix_first(
// CHECK: npu.matmul {{.*}} : (tensor<1x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
// CHECK-NOT: npu.elementwise
func.func @matrix_first(%x: tensor<3xf32>, %bias: tensor<2xf32>) -> tensor<2xf32> {
  %w = nn.constant <[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]] : tensor<2x3xf32>>
  %p = nn.matmul %w, %x : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  %y = nn.add %p, %bias : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
