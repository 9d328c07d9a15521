// RUN: npuc-opt %s -p 'replace-gather-with-slice{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.slice
// CHECK: func.return
func.func @matches(%0: tensor<2x5xf32>) -> (tensor<2x2xf32>) {
  %1 = nn.constant <[-4, -2] : tensor<2xi64>>
  %2 = nn.gather %0, %1 axis = 1 : (tensor<2x5xf32>, tensor<2xi64>) -> tensor<2x2xf32>
  func.return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @uneven(
// CHECK: nn.gather
// WHY: 'uneven' {{.*}}: the indices do not rise evenly
func.func @uneven(%0: tensor<4xf32>) -> (tensor<3xf32>) {
  %1 = nn.constant <[0, 1, 3] : tensor<3xi64>>
  %2 = nn.gather %0, %1 : (tensor<4xf32>, tensor<3xi64>) -> tensor<3xf32> loc("uneven")
  func.return %2 : tensor<3xf32>
}
