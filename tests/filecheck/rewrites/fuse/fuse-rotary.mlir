// RUN: npuc-opt %s -p fuse-rotary | filecheck %s

// CHECK-LABEL: @runtime_angles(
// CHECK: nn.cos
// CHECK: nn.unsqueeze
// CHECK: nn.squeeze
// CHECK: nn.shape {{.*}}end = 1
// CHECK: nn.concat {{.*}}axis = 0
// CHECK: nn.expand
// CHECK: nn.sin
// CHECK: nn.unsqueeze
// CHECK: nn.squeeze
// CHECK: nn.shape {{.*}}end = 1
// CHECK: nn.concat {{.*}}axis = 0
// CHECK: nn.expand
// CHECK: nn.rotary_embedding
// CHECK-NEXT: func.return
func.func @runtime_angles(%0: tensor<2x2x3x4xf32>, %1: tensor<3x2xf32>, %2: tensor<3x2xf32>) -> (tensor<2x2x3x4xf32>) {
  %3 = nn.concat %1, %1 axis = -1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %4 = nn.cos %3 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %5 = nn.sin %3 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %6 = nn.constant <[0] : tensor<1xi64>>
  %7 = nn.constant <[2] : tensor<1xi64>>
  %8 = nn.constant <[3] : tensor<1xi64>>
  %9 = nn.slice %0, %6, %7, %8 : (tensor<2x2x3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3x2xf32>
  %10 = nn.constant <[2] : tensor<1xi64>>
  %11 = nn.constant <[4] : tensor<1xi64>>
  %12 = nn.constant <[3] : tensor<1xi64>>
  %13 = nn.slice %0, %10, %11, %12 : (tensor<2x2x3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3x2xf32>
  %14 = nn.neg %13 : (tensor<2x2x3x2xf32>) -> tensor<2x2x3x2xf32>
  %15 = nn.concat %14, %9 axis = -1 : (tensor<2x2x3x2xf32>, tensor<2x2x3x2xf32>) -> tensor<2x2x3x4xf32>
  %16 = nn.mul %0, %4 : (tensor<2x2x3x4xf32>, tensor<3x4xf32>) -> tensor<2x2x3x4xf32>
  %17 = nn.mul %5, %15 : (tensor<3x4xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  %18 = nn.add %16, %17 : (tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %18 : tensor<2x2x3x4xf32>
}

// CHECK-LABEL: @sequence_first(
// CHECK: nn.reshape
// CHECK: nn.cos
// CHECK: nn.unsqueeze
// CHECK: nn.squeeze
// CHECK: nn.shape {{.*}}end = 1
// CHECK: nn.concat {{.*}}axis = 0
// CHECK: nn.expand
// CHECK: nn.sin
// CHECK: nn.unsqueeze
// CHECK: nn.squeeze
// CHECK: nn.shape {{.*}}end = 1
// CHECK: nn.concat {{.*}}axis = 0
// CHECK: nn.expand
// CHECK: nn.rotary_embedding {{.*}}num_heads = 2
// CHECK: nn.reshape
// CHECK-NEXT: func.return
func.func @sequence_first(%0: tensor<2x3x2x4xf32>, %1: tensor<3x1x2xf32>) -> (tensor<2x3x2x4xf32>) {
  %2 = nn.concat %1, %1 axis = -1 : (tensor<3x1x2xf32>, tensor<3x1x2xf32>) -> tensor<3x1x4xf32>
  %3 = nn.cos %2 : (tensor<3x1x4xf32>) -> tensor<3x1x4xf32>
  %4 = nn.sin %2 : (tensor<3x1x4xf32>) -> tensor<3x1x4xf32>
  %5 = nn.constant <[0] : tensor<1xi64>>
  %6 = nn.constant <[2] : tensor<1xi64>>
  %7 = nn.constant <[3] : tensor<1xi64>>
  %8 = nn.slice %0, %5, %6, %7 : (tensor<2x3x2x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x3x2x2xf32>
  %9 = nn.constant <[2] : tensor<1xi64>>
  %10 = nn.constant <[4] : tensor<1xi64>>
  %11 = nn.constant <[3] : tensor<1xi64>>
  %12 = nn.slice %0, %9, %10, %11 : (tensor<2x3x2x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x3x2x2xf32>
  %13 = nn.neg %12 : (tensor<2x3x2x2xf32>) -> tensor<2x3x2x2xf32>
  %14 = nn.concat %13, %8 axis = -1 : (tensor<2x3x2x2xf32>, tensor<2x3x2x2xf32>) -> tensor<2x3x2x4xf32>
  %15 = nn.mul %0, %3 : (tensor<2x3x2x4xf32>, tensor<3x1x4xf32>) -> tensor<2x3x2x4xf32>
  %16 = nn.mul %4, %14 : (tensor<3x1x4xf32>, tensor<2x3x2x4xf32>) -> tensor<2x3x2x4xf32>
  %17 = nn.add %15, %16 : (tensor<2x3x2x4xf32>, tensor<2x3x2x4xf32>) -> tensor<2x3x2x4xf32>
  func.return %17 : tensor<2x3x2x4xf32>
}

// CHECK-LABEL: @unequal_halves(
// CHECK: nn.mul
// CHECK: nn.add
// CHECK-NEXT: func.return
func.func @unequal_halves(%0: tensor<2x2x3x4xf32>, %1: tensor<3x2xf32>, %2: tensor<3x2xf32>) -> (tensor<2x2x3x4xf32>) {
  %3 = nn.concat %1, %2 axis = -1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %4 = nn.cos %3 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %5 = nn.sin %3 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %6 = nn.constant <[0] : tensor<1xi64>>
  %7 = nn.constant <[2] : tensor<1xi64>>
  %8 = nn.constant <[3] : tensor<1xi64>>
  %9 = nn.slice %0, %6, %7, %8 : (tensor<2x2x3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3x2xf32>
  %10 = nn.constant <[2] : tensor<1xi64>>
  %11 = nn.constant <[4] : tensor<1xi64>>
  %12 = nn.constant <[3] : tensor<1xi64>>
  %13 = nn.slice %0, %10, %11, %12 : (tensor<2x2x3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3x2xf32>
  %14 = nn.neg %13 : (tensor<2x2x3x2xf32>) -> tensor<2x2x3x2xf32>
  %15 = nn.concat %14, %9 axis = -1 : (tensor<2x2x3x2xf32>, tensor<2x2x3x2xf32>) -> tensor<2x2x3x4xf32>
  %16 = nn.mul %0, %4 : (tensor<2x2x3x4xf32>, tensor<3x4xf32>) -> tensor<2x2x3x4xf32>
  %17 = nn.mul %5, %15 : (tensor<3x4xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  %18 = nn.add %16, %17 : (tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %18 : tensor<2x2x3x4xf32>
}
