// RUN: npuc-opt %s -p fuse-log-softmax | filecheck %s

// CHECK-LABEL: @logged(
// CHECK: nn.log_softmax {{.*}}axis = 0
// CHECK-NEXT: func.return
func.func @logged(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.softmax %0 axis = 0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.log %1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @shared(
// CHECK: nn.log
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @shared(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.softmax %0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.log %1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = nn.mul %1, %2 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %3 : tensor<4x4xf32>
}
