// RUN: npuc-opt %s -p 'decompose-mean{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reduce_sum
// CHECK: nn.reduce_sum
// CHECK: nn.mul
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4xf32>) -> (tensor<2xf32>) {
  %1 = nn.constant <[1, -1] : tensor<2xi64>>
  %2 = nn.reduce_mean %0, %1 keepdims = false : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<2xf32>
  func.return %2 : tensor<2xf32>
}

// CHECK-LABEL: @unknown_count(
// CHECK: nn.reduce_mean
// WHY: 'unknown_count' {{.*}}: a reduced axis must be static and not empty
func.func @unknown_count(%0: tensor<?x3xf32>) -> (tensor<1x3xf32>) {
  %1 = nn.constant <[0] : tensor<1xi64>>
  %2 = nn.reduce_mean %0, %1 : (tensor<?x3xf32>, tensor<1xi64>) -> tensor<1x3xf32> loc("unknown_count")
  func.return %2 : tensor<1x3xf32>
}

// CHECK-LABEL: @half_precision(
// CHECK: nn.reduce_mean
// WHY: 'half_precision' {{.*}}: the sum could overflow so narrow a type
func.func @half_precision(%0: tensor<3xf16>) -> (tensor<1xf16>) {
  %1 = nn.reduce_mean %0 : (tensor<3xf16>) -> tensor<1xf16> loc("half_precision")
  func.return %1 : tensor<1xf16>
}
