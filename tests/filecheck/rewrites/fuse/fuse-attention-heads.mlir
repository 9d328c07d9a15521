// RUN: npuc-opt %s -p fuse-attention-heads | filecheck %s

// CHECK-LABEL: @packed(
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.attention {{.*}}q_num_heads = 2 kv_num_heads = 2
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK-NEXT: func.return
func.func @packed(%0: tensor<2x3x24xf32>) -> (tensor<6x8xf32>) {
  %1 = nn.constant <[2, 3, 3, 2, 4] : tensor<5xi64>>
  %2 = nn.reshape %0, %1 : (tensor<2x3x24xf32>, tensor<5xi64>) -> tensor<2x3x3x2x4xf32>
  %3 = nn.transpose %2 perm = [2, 0, 3, 1, 4] : (tensor<2x3x3x2x4xf32>) -> tensor<3x2x2x3x4xf32>
  %4, %5, %6 = nn.split %3 num_outputs = 3 outputs = 3 : (tensor<3x2x2x3x4xf32>) -> (tensor<1x2x2x3x4xf32>, tensor<1x2x2x3x4xf32>, tensor<1x2x2x3x4xf32>)
  %7 = nn.constant <[0] : tensor<1xi64>>
  %8 = nn.squeeze %4, %7 : (tensor<1x2x2x3x4xf32>, tensor<1xi64>) -> tensor<2x2x3x4xf32>
  %9 = nn.constant <[0] : tensor<1xi64>>
  %10 = nn.squeeze %5, %9 : (tensor<1x2x2x3x4xf32>, tensor<1xi64>) -> tensor<2x2x3x4xf32>
  %11 = nn.constant <[0] : tensor<1xi64>>
  %12 = nn.squeeze %6, %11 : (tensor<1x2x2x3x4xf32>, tensor<1xi64>) -> tensor<2x2x3x4xf32>
  %13 = nn.attention %8, %10, %12 : (tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  %14 = nn.transpose %13 perm = [0, 2, 1, 3] : (tensor<2x2x3x4xf32>) -> tensor<2x3x2x4xf32>
  %15 = nn.constant <[6, 8] : tensor<2xi64>>
  %16 = nn.reshape %14, %15 : (tensor<2x3x2x4xf32>, tensor<2xi64>) -> tensor<6x8xf32>
  func.return %16 : tensor<6x8xf32>
}

// CHECK-LABEL: @symbolic(
// CHECK: nn.attention {{.*}}q_num_heads = 2 kv_num_heads = 2
// CHECK-NEXT: func.return
func.func @symbolic(%0: tensor<?x?x8xf32, ["B", "S"]>, %1: tensor<?x?x8xf32, ["B", "S"]>, %2: tensor<?x?x8xf32, ["B", "S"]>) -> (tensor<?x?x8xf32, ["B", "S"]>) {
  %3 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %4 = nn.reshape %0, %3 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %5 = nn.transpose %4 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %6 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %7 = nn.reshape %1, %6 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %8 = nn.transpose %7 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %9 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %10 = nn.reshape %2, %9 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %11 = nn.transpose %10 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %12 = nn.attention %5, %8, %11 : (tensor<?x2x?x4xf32, ["B", "S"]>, tensor<?x2x?x4xf32, ["B", "S"]>, tensor<?x2x?x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %13 = nn.transpose %12 perm = [0, 2, 1, 3] : (tensor<?x2x?x4xf32, ["B", "S"]>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %14 = nn.constant <[0, 0, 8] : tensor<3xi64>>
  %15 = nn.reshape %13, %14 : (tensor<?x?x2x4xf32, ["B", "S"]>, tensor<3xi64>) -> tensor<?x?x8xf32, ["B", "S"]>
  func.return %15 : tensor<?x?x8xf32, ["B", "S"]>
}

// CHECK-LABEL: @other_transpose(
// CHECK: nn.attention
// CHECK: nn.transpose
// CHECK: nn.reshape
// CHECK-NEXT: func.return
func.func @other_transpose(%0: tensor<?x?x8xf32, ["B", "S"]>, %1: tensor<?x?x8xf32, ["B", "S"]>, %2: tensor<?x?x8xf32, ["B", "S"]>) -> (tensor<?x?x8xf32, ["S", "B"]>) {
  %3 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %4 = nn.reshape %0, %3 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %5 = nn.transpose %4 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %6 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %7 = nn.reshape %1, %6 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %8 = nn.transpose %7 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %9 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %10 = nn.reshape %2, %9 : (tensor<?x?x8xf32, ["B", "S"]>, tensor<4xi64>) -> tensor<?x?x2x4xf32, ["B", "S"]>
  %11 = nn.transpose %10 perm = [0, 2, 1, 3] : (tensor<?x?x2x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %12 = nn.attention %5, %8, %11 : (tensor<?x2x?x4xf32, ["B", "S"]>, tensor<?x2x?x4xf32, ["B", "S"]>, tensor<?x2x?x4xf32, ["B", "S"]>) -> tensor<?x2x?x4xf32, ["B", "S"]>
  %13 = nn.transpose %12 perm = [2, 0, 1, 3] : (tensor<?x2x?x4xf32, ["B", "S"]>) -> tensor<?x?x2x4xf32, ["S", "B"]>
  %14 = nn.constant <[0, 0, 8] : tensor<3xi64>>
  %15 = nn.reshape %13, %14 : (tensor<?x?x2x4xf32, ["S", "B"]>, tensor<3xi64>) -> tensor<?x?x8xf32, ["S", "B"]>
  func.return %15 : tensor<?x?x8xf32, ["S", "B"]>
}
