// RUN: npuc-opt %s -p layout-fold-into-weights | filecheck %s

// CHECK-LABEL: @flattened(
// CHECK-NEXT: nn.flatten {{.*}}-> tensor<1x6xf32>
// CHECK-NEXT: nn.constant <{{\[\[}}1.0], [3.0], [5.0], [2.0], [4.0], [6.0]] : tensor<6x1xf32>>
// CHECK-NEXT: nn.matmul {{.*}}-> tensor<1x1xf32>
// CHECK-NEXT: func.return
func.func @flattened(%x: tensor<1x2x3xf32>) -> (tensor<1x1xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1] : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %1 = nn.flatten %0 : (tensor<1x3x2xf32>) -> tensor<1x6xf32>
  %2 = nn.constant <[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]] : tensor<6x1xf32>>
  %3 = nn.matmul %1, %2 : (tensor<1x6xf32>, tensor<6x1xf32>) -> tensor<1x1xf32>
  func.return %3 : tensor<1x1xf32>
}

// CHECK-LABEL: @moves_the_batch(
// CHECK: nn.transpose
// CHECK: nn.flatten
// CHECK: nn.matmul
func.func @moves_the_batch(%x: tensor<2x2x3xf32>) -> (tensor<2x1xf32>) {
  %0 = nn.transpose %x perm = [1, 0, 2] : (tensor<2x2x3xf32>) -> tensor<2x2x3xf32>
  %1 = nn.flatten %0 : (tensor<2x2x3xf32>) -> tensor<2x6xf32>
  %2 = nn.constant <[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]] : tensor<6x1xf32>>
  %3 = nn.matmul %1, %2 : (tensor<2x6xf32>, tensor<6x1xf32>) -> tensor<2x1xf32>
  func.return %3 : tensor<2x1xf32>
}
