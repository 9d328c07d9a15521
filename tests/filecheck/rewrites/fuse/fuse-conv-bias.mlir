// RUN: npuc-opt %s -p 'fuse-conv-bias{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @per_channel(
// CHECK: nn.constant <[3.0, 4.0] :
// CHECK-NEXT: nn.conv
// CHECK-NEXT: func.return
func.func @per_channel(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <[[[3.0]], [[4.0]]] : tensor<2x1x1xf32>>
  %z = nn.add %c, %y : (tensor<2x1x1xf32>, tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @subtracted_scalar(
// CHECK-DAG: nn.constant <[-3.0, -3.0] :
// CHECK: nn.conv %x
// CHECK-NEXT: func.return
func.func @subtracted_scalar(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <3.0 : tensor<f32>>
  %z = nn.sub %y, %c : (tensor<1x2x2x2xf32>, tensor<f32>) -> tensor<1x2x2x2xf32>
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @along_the_width(
// CHECK: nn.add 
// WHY: 'along_the_width' {{.*}}: the addend does not vary along the output channels alone
func.func @along_the_width(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <[3.0, 4.0] : tensor<2xf32>>
  %z = nn.add %y, %c : (tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32> loc("along_the_width")
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @subtracted_from(
// CHECK: nn.sub 
// WHY: 'subtracted_from' {{.*}}: operand comes from nn.constant, not nn.conv
func.func @subtracted_from(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %c = nn.constant <3.0 : tensor<f32>>
  %z = nn.sub %c, %y : (tensor<f32>, tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> loc("subtracted_from")
  func.return %z : tensor<1x2x2x2xf32>
}
