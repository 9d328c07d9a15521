// RUN: npuc-opt %s -p 'remove-noop-view{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @same_shape(
// CHECK-NEXT: func.return %x
func.func @same_shape(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.flatten %x : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @one_unknown_extent(
// CHECK-NEXT: func.return %x
func.func @one_unknown_extent(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %s = nn.constant <[-1, 2] : tensor<2xi64>>
  %y = nn.reshape %x, %s : (tensor<?x2xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @two_unknown_extents(
// CHECK: nn.reshape 
// WHY: 'two_unknown_extents' {{.*}}: unknown extents may differ
func.func @two_unknown_extents(%x: tensor<?x?xf32>, %s: tensor<2xi64>) -> tensor<?x?xf32> {
  %y = nn.reshape %x, %s : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32> loc("two_unknown_extents")
  func.return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @other_shape(
// CHECK: nn.flatten 
// WHY: 'other_shape' {{.*}}: the shape is not known to stay the same
func.func @other_shape(%x: tensor<2x2xf32>) -> tensor<1x4xf32> {
  %y = nn.flatten %x axis = 0 : (tensor<2x2xf32>) -> tensor<1x4xf32> loc("other_shape")
  func.return %y : tensor<1x4xf32>
}
