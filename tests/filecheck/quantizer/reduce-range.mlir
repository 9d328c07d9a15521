// RUN: npuc-opt %s -p reduce-range | filecheck %s

func.func @main(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %full = nn.constant <0.5 : tensor<2x2x1x1xf32>>
  %depthwise = nn.constant <0.5 : tensor<2x1x1x1xf32>>
  // CHECK: nn.conv {{.*}}quant.reduce_range = true
  %a = nn.conv %x, %full : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  // CHECK-NOT: quant.reduce_range
  %b = nn.conv %a, %depthwise {group = 2} : (tensor<1x2x4x4xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x4x4xf32>
  func.return %b : tensor<1x2x4x4xf32>
}
