// RUN: npuc-opt %s -p 'replace-sub-with-add{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.add
// CHECK: nn.mul
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %2 = nn.sub %0, %1 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  %3 = nn.neg %2 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @from_constant(
// CHECK: nn.sub
// WHY: 'from_constant' {{.*}}: the subtrahend is not a constant
func.func @from_constant(%0: tensor<3xf32>) -> (tensor<3xf32>) {
  %1 = nn.constant <1.0 : tensor<f32>>
  %2 = nn.sub %1, %0 : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32> loc("from_constant")
  func.return %2 : tensor<3xf32>
}

// CHECK-LABEL: @unsigned(
// CHECK: nn.sub
// WHY: 'unsigned' {{.*}}: the elements are not floats
func.func @unsigned(%0: tensor<3xui8>) -> (tensor<3xui8>) {
  %1 = nn.constant <1 : tensor<ui8>>
  %2 = nn.sub %0, %1 : (tensor<3xui8>, tensor<ui8>) -> tensor<3xui8> loc("unsigned")
  func.return %2 : tensor<3xui8>
}
