// RUN: npuc-opt %s -p 'fuse-linear-scale{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @per_feature(
// CHECK-DAG: nn.constant <[[5.0, 12.0], [15.0, 24.0]] :
// CHECK: nn.matmul %x
// CHECK-NEXT: func.return
func.func @per_feature(%x: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<3x2x2xf32>, tensor<2x2xf32>) -> tensor<3x2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %z = nn.mul %c, %y : (tensor<2xf32>, tensor<3x2x2xf32>) -> tensor<3x2x2xf32>
  func.return %z : tensor<3x2x2xf32>
}

// CHECK-LABEL: @reciprocal(
// CHECK: nn.div 
// WHY: 'reciprocal' {{.*}}: operand comes from nn.constant, not nn.gemm or nn.matmul
func.func @reciprocal(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %z = nn.div %c, %y : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("reciprocal")
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @integers(
// CHECK: nn.div 
// WHY: 'integers' {{.*}}: the weights are not a float matrix
func.func @integers(%x: tensor<1x1xi32>) -> tensor<1x1xi32> {
  %w = nn.constant <[[3]] : tensor<1x1xi32>>
  %y = nn.matmul %x, %w : (tensor<1x1xi32>, tensor<1x1xi32>) -> tensor<1x1xi32>
  %c = nn.constant <2 : tensor<i32>>
  %z = nn.div %y, %c : (tensor<1x1xi32>, tensor<i32>) -> tensor<1x1xi32> loc("integers")
  func.return %z : tensor<1x1xi32>
}
