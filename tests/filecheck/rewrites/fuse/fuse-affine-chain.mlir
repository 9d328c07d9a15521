// RUN: npuc-opt %s -p fuse-affine-chain | filecheck %s

// CHECK-LABEL: @two_maps(
// CHECK-NEXT: nn.constant <1.5 : tensor<f32>>
// CHECK-NEXT: nn.mul {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.constant <[2.0, 5.0, 8.0, 11.0] : tensor<4xf32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @two_maps(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <2.0 : tensor<f32>>
  %1 = nn.div %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <[1.0, 2.0, 3.0, 4.0] : tensor<4xf32>>
  %3 = nn.add %1, %2 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  %4 = nn.constant <3.0 : tensor<f32>>
  %5 = nn.mul %3, %4 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %6 = nn.constant <1.0 : tensor<f32>>
  %7 = nn.sub %5, %6 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %7 : tensor<3x4xf32>
}

// CHECK-LABEL: @epsilon(
// CHECK: nn.sub
// CHECK: nn.add
func.func @epsilon(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <1.0 : tensor<f32>>
  %1 = nn.sub %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <1.0e-09 : tensor<f32>>
  %3 = nn.add %1, %2 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @rounding_trick(
// CHECK: nn.add
// CHECK: nn.sub
func.func @rounding_trick(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <12582912.0 : tensor<f32>>
  %1 = nn.add %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <12582912.0 : tensor<f32>>
  %3 = nn.sub %1, %2 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @dequantization(
// CHECK: nn.cast
// CHECK: nn.mul
// CHECK: nn.mul
func.func @dequantization(%x: tensor<3x4xi8>) -> (tensor<3x4xf32>) {
  %0 = nn.cast %x to = f32 : (tensor<3x4xi8>) -> tensor<3x4xf32>
  %1 = nn.constant <2.0 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %3 = nn.constant <3.0 : tensor<f32>>
  %4 = nn.mul %2, %3 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %4 : tensor<3x4xf32>
}
