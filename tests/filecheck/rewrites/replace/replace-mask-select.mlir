// RUN: npuc-opt %s -p 'replace-mask-select{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.where
// CHECK: nn.add
// CHECK: nn.softmax
// CHECK: func.return
func.func @matches(%0: tensor<2x3x3xf32>) -> (tensor<2x3x3xf32>) {
  %1 = nn.constant <[[true, false, false], [true, true, false], [true, true, true]] : tensor<3x3xi1>>
  %2 = nn.constant <-inf : tensor<f32>>
  %3 = nn.where %1, %0, %2 : (tensor<3x3xi1>, tensor<2x3x3xf32>, tensor<f32>) -> tensor<2x3x3xf32>
  %4 = nn.softmax %3 : (tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  func.return %4 : tensor<2x3x3xf32>
}

// CHECK-LABEL: @mild_fill(
// CHECK: nn.softmax
// WHY: 'mild_fill' {{.*}}: neither choice is a constant low enough to be a mask
func.func @mild_fill(%0: tensor<3xi1>, %1: tensor<3xf32>) -> (tensor<3xf32>) {
  %2 = nn.constant <-1.0 : tensor<f32>>
  %3 = nn.where %0, %1, %2 : (tensor<3xi1>, tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %4 = nn.softmax %3 : (tensor<3xf32>) -> tensor<3xf32> loc("mild_fill")
  func.return %4 : tensor<3xf32>
}
