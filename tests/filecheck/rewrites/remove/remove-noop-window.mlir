// RUN: npuc-opt %s -p remove-noop-window | filecheck %s

// CHECK-LABEL: @full_slice(
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @full_slice(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.constant <[0] : tensor<1xi64>>
  %2 = nn.constant <[100] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.constant <[1] : tensor<1xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x4xf32>
  func.return %5 : tensor<3x4xf32>
}

// CHECK-LABEL: @unit_pool(
// CHECK-NEXT: func.return
func.func @unit_pool(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.max_pool %x kernel_shape = [1, 1] : (tensor<1x2x5x5xf32>) -> tensor<1x2x5x5xf32>
  func.return %0 : tensor<1x2x5x5xf32>
}

// CHECK-LABEL: @unit_resize(
// CHECK-NEXT: func.return
func.func @unit_resize(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.constant <[1.0, 1.0, 1.0, 1.0] : tensor<4xf32>>
  %1 = nn.resize %x, _, %0 : (tensor<1x2x5x5xf32>, tensor<4xf32>) -> tensor<1x2x5x5xf32>
  func.return %1 : tensor<1x2x5x5xf32>
}

// CHECK-LABEL: @reversal(
// CHECK: nn.slice
func.func @reversal(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[-1] : tensor<1xi64>>
  %1 = nn.constant <[-100] : tensor<1xi64>>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.constant <[-1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x4xf32>
  func.return %4 : tensor<3x4xf32>
}

// CHECK-LABEL: @shifting_pad(
// CHECK: nn.pad
func.func @shifting_pad(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[0, 1, 0, -1] : tensor<4xi64>>
  %1 = nn.pad %x, %0 : (tensor<3x4xf32>, tensor<4xi64>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @small_scale(
// CHECK: nn.resize
func.func @small_scale(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.constant <[1.0, 1.0, 1.1, 1.1] : tensor<4xf32>>
  %1 = nn.resize %x, _, %0 mode = "linear" : (tensor<1x2x5x5xf32>, tensor<4xf32>) -> tensor<1x2x5x5xf32>
  func.return %1 : tensor<1x2x5x5xf32>
}
