// RUN: npuc-opt %s -p 'fuse-conv-scale{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @divided(
// CHECK-DAG: nn.constant <[[[[0.5]]], [[[0.25]]]] :
// CHECK: nn.conv %x
// CHECK-NEXT: func.return
func.func @divided(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <[[[2.0]], [[8.0]]] : tensor<2x1x1xf32>>
  %z = nn.div %y, %c : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @divided_by_zero(
// CHECK: nn.div 
// WHY: 'divided_by_zero' {{.*}}: the scale is not finite
func.func @divided_by_zero(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <0.0 : tensor<f32>>
  %z = nn.div %y, %c : (tensor<1x2x2x2xf32>, tensor<f32>) -> tensor<1x2x2x2xf32> loc("divided_by_zero")
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @overflows(
// CHECK: nn.mul 
// WHY: 'overflows' {{.*}}: the folded constants would overflow
func.func @overflows(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <3.0e+38 : tensor<f32>>
  %z = nn.mul %y, %c : (tensor<1x2x2x2xf32>, tensor<f32>) -> tensor<1x2x2x2xf32> loc("overflows")
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @adds_an_axis(
// CHECK: nn.mul 
// WHY: 'adds_an_axis' {{.*}}: the factor has more axes than the result
func.func @adds_an_axis(%x: tensor<1x1x2x2xf32>) -> tensor<1x1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <2.0 : tensor<1x1x1x1x1xf32>>
  %z = nn.mul %y, %c : (tensor<1x2x2x2xf32>, tensor<1x1x1x1x1xf32>) -> tensor<1x1x2x2x2xf32> loc("adds_an_axis")
  func.return %z : tensor<1x1x2x2x2xf32>
}
