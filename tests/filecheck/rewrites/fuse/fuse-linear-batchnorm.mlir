// RUN: npuc-opt %s -p 'fuse-linear-batchnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @transposed_weights(
// CHECK-DAG: nn.constant <[[2.0, 4.0], [9.0, 12.0]] :
// CHECK-DAG: nn.constant <[-1.0, -2.0] :
// CHECK: nn.gemm %x
// CHECK-NEXT: func.return
func.func @transposed_weights(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.gemm %x, %w transB = true : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %scale = nn.constant <[4.0, 6.0] : tensor<2xf32>>
  %one = nn.constant <[1.0, 1.0] : tensor<2xf32>>
  %variance = nn.constant <[3.0, 3.0] : tensor<2xf32>>
  %z = nn.batch_norm %y, %scale, %one, %one, %variance epsilon = 1.0 : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @normalizes_rows(
// CHECK: nn.batch_norm 
// WHY: 'normalizes_rows' {{.*}}: the normalized axis is not that of the output channels
func.func @normalizes_rows(%x: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<3x2x2xf32>, tensor<2x2xf32>) -> tensor<3x2x2xf32>
  %scale = nn.constant <[4.0, 6.0] : tensor<2xf32>>
  %one = nn.constant <[1.0, 1.0] : tensor<2xf32>>
  %variance = nn.constant <[3.0, 3.0] : tensor<2xf32>>
  %z = nn.batch_norm %y, %scale, %one, %one, %variance epsilon = 1.0 : (tensor<3x2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2x2xf32> loc("normalizes_rows")
  func.return %z : tensor<3x2x2xf32>
}
