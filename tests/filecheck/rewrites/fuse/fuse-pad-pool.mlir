// RUN: npuc-opt %s -p fuse-pad-pool | filecheck %s

// CHECK-LABEL: @padded_average(
// CHECK-NEXT: nn.average_pool {{.*}} pads = [1, 0, 1, 2] kernel_shape = [3, 3] count_include_pad = true {{.*}}-> tensor<1x2x5x5xf32>
// CHECK-NEXT: func.return
func.func @padded_average(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.constant <[0, 0, 1, 0, 0, 0, 1, 2] : tensor<8xi64>>
  %1 = nn.pad %x, %0 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x7x7xf32>
  %2 = nn.average_pool %1 kernel_shape = [3, 3] : (tensor<1x2x7x7xf32>) -> tensor<1x2x5x5xf32>
  func.return %2 : tensor<1x2x5x5xf32>
}

// CHECK-LABEL: @after_relu(
// CHECK-NEXT: nn.relu {{.*}}-> tensor<1x2x5x5xf32>
// CHECK-NEXT: nn.max_pool {{.*}} pads = [1, 1, 1, 1] kernel_shape = [3, 3] {{.*}}-> tensor<1x2x5x5xf32>
// CHECK-NEXT: func.return
func.func @after_relu(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.relu %x : (tensor<1x2x5x5xf32>) -> tensor<1x2x5x5xf32>
  %1 = nn.constant <[0, 0, 1, 1, 0, 0, 1, 1] : tensor<8xi64>>
  %2 = nn.pad %0, %1 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x7x7xf32>
  %3 = nn.max_pool %2 kernel_shape = [3, 3] : (tensor<1x2x7x7xf32>) -> tensor<1x2x5x5xf32>
  func.return %3 : tensor<1x2x5x5xf32>
}

// CHECK-LABEL: @zeros_may_win(
// CHECK: nn.pad
// CHECK: nn.max_pool
func.func @zeros_may_win(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x5x5xf32>) {
  %0 = nn.constant <[0, 0, 1, 1, 0, 0, 1, 1] : tensor<8xi64>>
  %1 = nn.pad %x, %0 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x7x7xf32>
  %2 = nn.max_pool %1 kernel_shape = [3, 3] : (tensor<1x2x7x7xf32>) -> tensor<1x2x5x5xf32>
  func.return %2 : tensor<1x2x5x5xf32>
}

// CHECK-LABEL: @uncounted_pads(
// CHECK: nn.pad
// CHECK: nn.average_pool
func.func @uncounted_pads(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x7x7xf32>) {
  %0 = nn.constant <[0, 0, 1, 1, 0, 0, 1, 1] : tensor<8xi64>>
  %1 = nn.pad %x, %0 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x7x7xf32>
  %2 = nn.average_pool %1 pads = [1, 1, 1, 1] kernel_shape = [3, 3] : (tensor<1x2x7x7xf32>) -> tensor<1x2x7x7xf32>
  func.return %2 : tensor<1x2x7x7xf32>
}
