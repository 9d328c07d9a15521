// RUN: npuc-opt %s -p layout-sink-axis-op | filecheck %s

// CHECK-LABEL: @joined_transposes(
// CHECK-NEXT: nn.concat {{.*}} axis = 2 {{.*}}-> tensor<2x3x9xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [2, 0, 1] {{.*}}-> tensor<9x2x3xf32>
// CHECK-NEXT: func.return
func.func @joined_transposes(%x: tensor<2x3x4xf32>, %y: tensor<2x3x5xf32>) -> (tensor<9x2x3xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = nn.transpose %y perm = [2, 0, 1] : (tensor<2x3x5xf32>) -> tensor<5x2x3xf32>
  %2 = nn.concat %0, %1 axis = 0 : (tensor<4x2x3xf32>, tensor<5x2x3xf32>) -> tensor<9x2x3xf32>
  func.return %2 : tensor<9x2x3xf32>
}

// CHECK-LABEL: @pad(
// CHECK-NEXT: nn.constant <[0, 0, 1, 2, 0, 0] : tensor<6xi64>>
// CHECK-NEXT: nn.pad {{.*}}-> tensor<4x3x5xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [2, 0, 1] {{.*}}-> tensor<5x4x3xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 2, 0] {{.*}}-> tensor<4x3x5xf32>
// CHECK-NEXT: func.return
func.func @pad(%x: tensor<2x3x4xf32>) -> (tensor<4x3x5xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = nn.constant <[1, 0, 0, 0, 2, 0] : tensor<6xi64>>
  %2 = nn.pad %0, %1 : (tensor<4x2x3xf32>, tensor<6xi64>) -> tensor<5x4x3xf32>
  %3 = nn.transpose %2 perm = [1, 2, 0] : (tensor<5x4x3xf32>) -> tensor<4x3x5xf32>
  func.return %3 : tensor<4x3x5xf32>
}

// CHECK-LABEL: @slice(
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[3] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[2] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<2x3x2xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [2, 0, 1] {{.*}}-> tensor<2x2x3xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 2, 0] {{.*}}-> tensor<2x3x2xf32>
// CHECK-NEXT: func.return
func.func @slice(%x: tensor<2x3x4xf32>) -> (tensor<2x3x2xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.constant <[3] : tensor<1xi64>>
  %3 = nn.constant <[0] : tensor<1xi64>>
  %4 = nn.constant <[1] : tensor<1xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<4x2x3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3xf32>
  %6 = nn.transpose %5 perm = [1, 2, 0] : (tensor<2x2x3xf32>) -> tensor<2x3x2xf32>
  func.return %6 : tensor<2x3x2xf32>
}

// CHECK-LABEL: @permutations_differ(
// CHECK: nn.transpose
// CHECK: nn.transpose
// CHECK: nn.concat
func.func @permutations_differ(%x: tensor<2x2x2xf32>) -> (tensor<4x2x2xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = nn.transpose %x perm = [1, 2, 0] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %2 = nn.concat %0, %1 axis = 0 : (tensor<2x2x2xf32>, tensor<2x2x2xf32>) -> tensor<4x2x2xf32>
  func.return %2 : tensor<4x2x2xf32>
}
