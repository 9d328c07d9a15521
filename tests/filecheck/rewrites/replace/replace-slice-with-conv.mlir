// RUN: npuc-opt %s -p 'replace-slice-with-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x3x2x4xf32>) -> (tensor<1x2x2x2xf32>) {
  %1 = nn.constant <[1, 1] : tensor<2xi64>>
  %2 = nn.constant <[3, 4] : tensor<2xi64>>
  %3 = nn.constant <[1, 3] : tensor<2xi64>>
  %4 = nn.constant <[1, 2] : tensor<2xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<1x3x2x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x2x2x2xf32>
  func.return %5 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @batch(
// CHECK: nn.slice
// WHY: 'batch' {{.*}}: it slices the batch
func.func @batch(%0: tensor<2x2x2x2xf32>) -> (tensor<1x2x2x2xf32>) {
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.constant <[2] : tensor<1xi64>>
  %3 = nn.slice %0, %1, %2 : (tensor<2x2x2x2xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x2x2x2xf32> loc("batch")
  func.return %3 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @backwards(
// CHECK: nn.slice
// WHY: 'backwards' {{.*}}: it is empty or runs backwards
func.func @backwards(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x3x4xf32>) {
  %1 = nn.constant <[3] : tensor<1xi64>>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.constant <[2] : tensor<1xi64>>
  %4 = nn.constant <[-1] : tensor<1xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<1x2x4x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x2x3x4xf32> loc("backwards")
  func.return %5 : tensor<1x2x3x4xf32>
}
