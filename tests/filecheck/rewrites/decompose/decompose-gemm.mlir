// RUN: npuc-opt %s -p 'decompose-gemm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.transpose
// CHECK: nn.matmul
// CHECK: nn.mul
// CHECK: nn.mul
// CHECK: nn.add
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x2xf32>) {
  %1 = nn.constant <[[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5]] : tensor<2x4xf32>>
  %2 = nn.constant <[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5]] : tensor<3x2xf32>>
  %3 = nn.gemm %0, %1, %2 alpha = 0.5 beta = 2.0 transB = true : (tensor<3x4xf32>, tensor<2x4xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  func.return %3 : tensor<3x2xf32>
}

// CHECK-LABEL: @integers(
// CHECK: nn.gemm
// WHY: 'integers' {{.*}}: the elements are not floats
func.func @integers(%0: tensor<2x2xi32>) -> (tensor<2x2xi32>) {
  %1 = nn.gemm %0, %0 : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32> loc("integers")
  func.return %1 : tensor<2x2xi32>
}
