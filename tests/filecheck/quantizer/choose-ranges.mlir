// RUN: %samples %t.npy '[[-1, 2], [0.5, 3]]'
// RUN: npuc-opt %s -p 'observe-tensors{data="%t.npy"}' -o %t.mlir
// RUN: npuc-opt %t.mlir -p 'choose-ranges{ranges=minmax}' | filecheck %s
// RUN: npuc-opt %t.mlir -p 'choose-ranges{scheme=W8-A16}' | filecheck %s --check-prefix WIDE
// RUN: not npuc-opt %t.mlir -p 'choose-ranges{ranges=kl}' 2>&1 | filecheck %s --check-prefix BAD

// WIDE: @main({{.*}}codes = i16
// BAD: unknown ranges 'kl'; choose from auto, minmax, percentile, mse
// CHECK: @main({{.*}}quant.range = {low = -1.0{{[^,]*}}, high = 3.0{{[^,]*}}, codes = i8}
func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  // CHECK: nn.abs {{.*}}quant.range = {low = 0.0{{[^,]*}}, high = 3.0
  %own = nn.abs %x : (tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.relu {{.*}}quant.range = {low = -1.0{{[^,]*}}, high = 3.0
  %shared = nn.relu %x {module.shared_scale} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.tanh
  // CHECK-NOT: quant.range
  %float = nn.tanh %own {quant.float = "by hand"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %shared, %float : tensor<1x2xf32>, tensor<1x2xf32>
}
