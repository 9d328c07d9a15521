// RUN: npuc-opt %s -p 'decompose-oversize-op{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.split
// CHECK: nn.conv
// CHECK: nn.conv
// CHECK: nn.add
// CHECK: nn.conv
// CHECK: nn.conv
// CHECK: nn.add
// CHECK: nn.concat
// CHECK: func.return
func.func @matches(%0: tensor<1x4x3x3xf32>) -> (tensor<1x5x3x3xf32>) {
  %1 = nn.constant <0.5 : tensor<5x4x1x1xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5, 0.5, 0.5] : tensor<5xf32>>
  %3 = nn.conv %0, %1, %2 : (tensor<1x4x3x3xf32>, tensor<5x4x1x1xf32>, tensor<5xf32>) -> tensor<1x5x3x3xf32>
  func.return %3 : tensor<1x5x3x3xf32>
}

// CHECK-LABEL: @small(
// CHECK: nn.conv
// WHY: 'small' {{.*}}: the target runs it as it is
func.func @small(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x4xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32> loc("small")
  func.return %2 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @grouped(
// CHECK: nn.conv
// WHY: 'grouped' {{.*}}: there are several groups
func.func @grouped(%0: tensor<1x4x2x2xf32>) -> (tensor<1x4x2x2xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<4x2x1x1xf32>>
  %2 = nn.conv %0, %1 group = 2 : (tensor<1x4x2x2xf32>, tensor<4x2x1x1xf32>) -> tensor<1x4x2x2xf32> loc("grouped")
  func.return %2 : tensor<1x4x2x2xf32>
}
