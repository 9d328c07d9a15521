// RUN: npuc-opt %s -p 'decompose-large-pool{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.max_pool
// CHECK: nn.max_pool
// CHECK: nn.average_pool
// CHECK: nn.average_pool
// CHECK: func.return
func.func @matches(%0: tensor<1x2x6x8xf32>) -> (tensor<1x2x3x8xf32>, tensor<1x2x1x3xf32>) {
  %1 = nn.max_pool %0 strides = [2, 1] pads = [2, 3, 1, 0] kernel_shape = [5, 4] : (tensor<1x2x6x8xf32>) -> tensor<1x2x3x8xf32>
  %2 = nn.average_pool %0 strides = [1, 2] kernel_shape = [6, 4] : (tensor<1x2x6x8xf32>) -> tensor<1x2x1x3xf32>
  func.return %1, %2 : tensor<1x2x3x8xf32>, tensor<1x2x1x3xf32>
}

// CHECK-LABEL: @padded_average(
// CHECK: nn.average_pool
// WHY: 'padded_average' {{.*}}: the average is padded
func.func @padded_average(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x3x3xf32>) {
  %1 = nn.average_pool %0 pads = [1, 1, 1, 1] kernel_shape = [4, 4] : (tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> loc("padded_average")
  func.return %1 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @prime_average(
// CHECK: nn.average_pool
// WHY: 'prime_average' {{.*}}: no chain of smaller pools suits the target
func.func @prime_average(%0: tensor<1x1x5x5xf32>) -> (tensor<1x1x1x1xf32>) {
  %1 = nn.average_pool %0 kernel_shape = [5, 5] : (tensor<1x1x5x5xf32>) -> tensor<1x1x1x1xf32> loc("prime_average")
  func.return %1 : tensor<1x1x1x1xf32>
}
